/* A fused chain and its checkpoints: device/gpu/lone.cuh, lane_round.cuh, schedule.cuh, save.cuh.
 *
 * Three shards share a block. A lone message passes through them without touching their rings, and
 * the keeper moves the positions as if it had. It may stop at any shard and go into a ring after
 * all, and then the shards take turns. Each shard gets its messages once and in order, no ring is
 * overfilled, the stream gets through, and workers could finish it from any checkpoint.
 *
 * A round of one shard is one step here, as round.pml has those. So is a checkpoint: a chain's head
 * waits for no producer, so its block saves all shards with no round between them. */

mtype = { three_shards };
mtype = { nothing, fused_past_ring, room_of_head, notes_counted_singly, notes_released_singly,
          only_head_credited, refused_note_kept, stays_open_after_ring, routed_before_keeper,
          reserved_not_renewed, only_head_reported, forwarded_row_not_marked, unread_not_saved };
mtype = { forwarded, replied, silent, routed };

#define SHARDS 3
#define LAST (SHARDS - 1)
#define MESSAGES 4
#define CAPACITY 2
#define PIECES 5

/* Messages count from 1, and a shard's state is the last that it has had. Shard 1 swallows one. */
#define SWALLOWS(at, message) ((at) == 1 && (message) == 2)
#define AFTER(at, message) ((message) + 1 + ((at) == LAST && (message) == 1))

/* A shard, with the ring that it writes. A slot is 0 unless it holds an unread record. */
typedef shard { byte state, next, tail, slot[CAPACITY] };
shard gpu[SHARDS], image[SHARDS];
byte credit[SHARDS];
bool has_changed[SHARDS], row_is_marked[SHARDS];

typedef note { mtype kind; byte place, after };
note notes[PIECES];
byte lone_pieces, retired, limit, handled; /* `handled` is the head's */

hidden shard replay[SHARDS];
hidden byte each, taken;

#define ROOM(at) (credit[at] + CAPACITY - gpu[at].tail)
#define FUSED_ROOM (BUG == room_of_head -> ROOM(0) : ROOM(LAST))
#define BEFORE(at) (((at) + LAST) % SHARDS)
#define HAS_INPUT(side, at) (side[at].next < ((at) -> side[BEFORE(at)].tail : MESSAGES))

inline handle(its, at, message)
{
    assert(message == AFTER(at, its.state));
    its.state = message
}

/* The receiver is only its credits, so its ring has no slots. */
inline emit(its, at, position, message)
{
    its.slot[position % CAPACITY] = (at == LAST -> 0 : message)
}

/* A shard takes one record from its ring. The head has the sender for its producer. */
inline step(its, producer, at)
{
    if
    :: at == 0 -> taken = its.next + 1
    :: else -> taken = producer.slot[its.next % CAPACITY]; producer.slot[its.next % CAPACITY] = 0
    fi;
    handle(its, at, taken);
    its.next++;
    if
    :: SWALLOWS(at, taken)
    :: else -> emit(its, at, its.tail, taken); its.tail++
    fi
}

inline return_credit(at)
{
    if
    :: at > 0 -> credit[BEFORE(at)] = gpu[at].next
    :: else
    fi
}

active proctype receiver()
{
end:
    do
    :: d_step { credit[LAST] < gpu[LAST].tail -> credit[LAST]++ }
    od
}

/* ---- The keeper. ---- */

#define NOTE notes[retired % PIECES]

inline retire()
{
    assert(NOTE.kind);
    each = NOTE.place;
    gpu[each].tail = (NOTE.kind == routed -> NOTE.after : gpu[each].tail + (NOTE.kind != silent));
    gpu[each].next++;
    handled = handled + (each == 0);
    has_changed[each] = has_changed[each] || each == 0 || BUG != only_head_reported;
    row_is_marked[each] =
        row_is_marked[each] || NOTE.kind != forwarded || BUG != forwarded_row_not_marked;
    if
    :: BUG == only_head_credited
    :: else -> return_credit(each)
    fi;
    NOTE.kind = 0; NOTE.place = 0; NOTE.after = 0;
    retired++
}

active proctype keeper()
{
end:
    do
    :: d_step { /* rk_keep_once() */
        retired < lone_pieces ->
        do
        :: retired < lone_pieces -> retire()
        :: else -> break
        od;
        limit = handled + FUSED_ROOM
       }
    od
}

/* ---- Between rounds. ---- */

inline copy_shard(to, from)
{
    to.state = from.state; to.next = from.next; to.tail = from.tail;
    to.slot[0] = from.slot[0]; to.slot[1] = from.slot[1]
}

/* rk_plan_save(), rk_save() and commit_shard(). An unchanged shard keeps its last save. */
inline save()
{
    for (each : 0 .. LAST) {
        if
        :: has_changed[each] ->
            taken = (row_is_marked[each] -> gpu[each].state : image[each].state);
            copy_shard(image[each], gpu[each]);
            image[each].state = taken;
            if
            :: BUG == unread_not_saved -> image[each].slot[0] = 0; image[each].slot[1] = 0
            :: else
            fi;
            has_changed[each] = false;
            row_is_marked[each] = false
        :: else
        fi
    }
}

/* Workers go on from the checkpoint. The later shards go first, so there is always room. */
inline check_image()
{
    for (each : 0 .. LAST) {
        copy_shard(replay[each], image[each])
    };
    do
    :: HAS_INPUT(replay, 2) -> step(replay[2], replay[1], 2)
    :: HAS_INPUT(replay, 1) -> step(replay[1], replay[0], 1)
    :: HAS_INPUT(replay, 0) -> step(replay[0], replay[2], 0)
    :: else -> break
    od;
    assert(replay[LAST].state == MESSAGES && replay[LAST].tail == MESSAGES - 1)
}

#define MAY_RUN_ALONE(at) (HAS_INPUT(gpu, at) && ROOM(at) > 0)

inline run_alone(at)
{
    step(gpu[at], gpu[BEFORE(at)], at);
    return_credit(at);
    has_changed[at] = true;
    row_is_marked[at] = true
}

/* rk_chain_is_clear() */
#define IS_CLEAR \
    ((!HAS_INPUT(gpu, 1) && !HAS_INPUT(gpu, 2) || BUG == fused_past_ring) && FUSED_ROOM > 0)

/* ---- The front of a fused round. ---- */

inline write_note(its_kind)
{
    assert(!notes[pieces % PIECES].kind);
    notes[pieces % PIECES].kind = its_kind;
    notes[pieces % PIECES].place = at;
    pieces++
}

/* rk_lane_runner::route(), for a message that has failed or that the next shard has refused. */
inline route()
{
    d_step { lone_pieces = pieces; closing = BUG != stays_open_after_ring };
    d_step {
        retired == pieces || BUG == routed_before_keeper ->
        reserved[at] = (BUG == reserved_not_renewed -> reserved[at] : gpu[at].tail);
        assert(reserved[at] < credit[at] + CAPACITY);
        emit(gpu[at], at, reserved[at], message);
        reserved[at]++;
        notes[pieces % PIECES].after = reserved[at];
        write_note(routed)
    }
}

/* rk_serve_lone() and rk_fused_chain::run(). The keeper hears of all of a message's notes at once,
 * or its limit would count the message and not yet its output. */
inline serve_lone()
{
    do
    :: d_step {
        at < LAST && !SWALLOWS(at, message) ->
        write_note(forwarded);
        lone_pieces = (BUG == notes_released_singly -> pieces : lone_pieces);
        at++;
        handle(gpu[at], at, message)
       }
    :: atomic { SWALLOWS(at, message) -> write_note(silent) }; break
    :: atomic {
        at == LAST ->
        assert(reserved[LAST] < credit[LAST] + CAPACITY);
        reserved[LAST]++;
        write_note(replied)
       };
        break
    :: atomic { at < LAST && BUG == refused_note_kept -> write_note(forwarded); closing = true };
        break
    :: !SWALLOWS(at, message) -> route(); break
    od;
    atomic { lone_pieces = pieces; at = 0 }
}

#define HAS_NOTES (pieces + (BUG == notes_counted_singly -> 1 : SHARDS) - retired <= PIECES)

active proctype front()
{
    byte message, at, dealt, pieces, reserved[SHARDS];
    bool closing;
    do
    :: d_step { MAY_RUN_ALONE(0) -> run_alone(0) }
    :: d_step { MAY_RUN_ALONE(1) -> run_alone(1) }
    :: d_step { MAY_RUN_ALONE(2) -> run_alone(2) }
    :: d_step { has_changed[0] || has_changed[1] || has_changed[2] -> save(); check_image() }
    :: d_step {
        HAS_INPUT(gpu, 0) && IS_CLEAR ->
        message = gpu[0].next;
        limit = FUSED_ROOM;
        for (each : 0 .. LAST) {
            reserved[each] = gpu[each].tail
        }
       };
        do
        :: d_step {
            !closing && message < MESSAGES && dealt < limit && HAS_NOTES ->
            message++;
            dealt++;
            handle(gpu[0], 0, message)
           };
            serve_lone()
        :: dealt -> break /* for a burst, a signal, or lack of room */
        od;
        atomic {
            retired == pieces ->
            message = 0; dealt = 0; pieces = 0; closing = false;
            reserved[0] = 0; reserved[1] = 0; reserved[2] = 0;
            lone_pieces = 0; retired = 0; limit = 0; handled = 0
        }
    :: gpu[LAST].state == MESSAGES -> break
    od
}
