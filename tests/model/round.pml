/* The rounds of a lane actor: device/gpu/lane_round.cuh, front.cuh, worker.cuh, admission.cuh,
 * rows.cuh and keeper.cuh.
 *
 * The front takes each record as a lone message or deals it in a chunk, as timing might have it.
 * Every record is handled once, in the order of its key and under the right choice. The outputs are
 * in order and never overfill their ring, nobody waits for ever, and a round that deals any record
 * takes at least one.
 *
 * Shared memory is in order here: tests/planted shows that each hand-over has its release and its
 * acquire. The route's consumer is only the credits that it may have given. */

mtype = { few_notes, little_room }; /* what holds the front back */
mtype = { nothing, admitted_out_of_turn, tickets_ignored, tickets_for_all_dealt, cut_not_told,
          cut_does_not_close, obstacle_does_not_wait, placed_out_of_turn, refused_chunk_not_placed,
          finished_before_written, finished_not_reset, dealt_not_reset,
          gate_ignored, limit_from_dealt, notes_overrun, lone_overruns_notes, lone_beside_chunks,
          closing_read_first, choice_trusted_after_sleep, sleeps_on_old_word, left_awake,
          leaves_at_any_waking, keeper_not_awaited, closed_before_progress };
mtype = { dense, routed, replied, silent };

#define WORKERS 2
#define PIECES 3
#define CAPACITY (VARIANT == few_notes -> RECORDS : 2)

/* The records, in the order in which the front comes to them. One gives no output, and one stands
 * for all that a chunk is cut at: it is a control record, or finds the table full. */
#define RECORDS 6
#define SILENT 3
#define OBSTACLE 4
#define INPUT(record) ((record) == 2)
#define KEY(record) ((record) == 1)
#define RANK_IN_KEY(record) ((record) < 2 -> 0 : (record) - 1 - ((record) > OBSTACLE))
#define HAS_OUTPUT(record) ((record) != SILENT && (record) != OBSTACLE)
#define OUTPUTS_BEFORE(record) ((record) - ((record) > SILENT) - ((record) > OBSTACLE))

/* What a chunk tells the next in its turn to be admitted, unless that is its input. */
#define WITH_CARE 2
#define NONE 3

typedef order { byte first, count, piece };
typedef note { mtype kind; byte count, after, reply };
order orders[PIECES];
note notes[PIECES];
byte finished[PIECES], lone_pieces, chunks_word = 1, last_waking;
byte admitted, said = WITH_CARE, placed, drawn[2], served[2];
byte retired, limit; /* the gate */
bool closing, steered, choice;

byte state[2]; /* how many messages each key has had */
byte output[RECORDS], reserved, tail, consumed, next, handled, dealt;

byte at_barrier, returned; /* a bit for each worker, and above them the keeper's */
bool in_round;
#define IS_IN_ROUND (in_round && !(returned >> _pid & 1))
#define ALL_WORKERS ((1 << WORKERS) - 1)

hidden byte at, uncut; /* used only within one step */

#define IS_FINISHED(piece) (finished[(piece) % PIECES] == (piece) + 1 || (piece) < lone_pieces)

inline handle(record)
{
    assert(state[KEY(record)] == RANK_IN_KEY(record));
    state[KEY(record)]++
}

inline write_output(position, record)
{
    assert(position < consumed + CAPACITY && position == OUTPUTS_BEFORE(record));
    output[position] = record + 1
}

/* A note is cleared once it is retired, only to keep the states few. So is an order once read. */
inline write_note(which, given_kind, records)
{
    notes[(which) % PIECES].kind = given_kind;
    notes[(which) % PIECES].count = records
}

/* ---- The workers. ---- */

inline fetch()
{
    its_first = orders[number % PIECES].first;
    its_count = (closing -> 0 : orders[number % PIECES].count);
    its_piece = orders[number % PIECES].piece;
    orders[number % PIECES].first = 0;
    orders[number % PIECES].count = 0;
    orders[number % PIECES].piece = 0
}

inline draw_tickets()
{
    for (at : 0 .. its_count - 1) {
        if
        :: (at < uncut || BUG == tickets_for_all_dealt) && its_first + at != OBSTACLE ->
            ticket[at] = drawn[KEY(its_first + at)];
            drawn[KEY(its_first + at)]++
        :: else
        fi
    }
}

/* rk_admit_chunk(), up to an obstacle. */
inline admit()
{
    uncut = (its_first <= OBSTACLE && OBSTACLE < its_first + its_count
                 -> OBSTACLE - its_first : its_count);
    if
    :: said == NONE || !its_count -> uncut = 0; is_cut = true
    :: else ->
        choice = (said == INPUT(its_first) && uncut -> choice : INPUT(its_first));
        assert(choice == INPUT(its_first));
        draw_tickets();
        is_cut = uncut < its_count;
        meets_obstacle = !uncut
    fi;
    its_count = uncut;
    waiting = (1 << uncut) - 1
}

#define MAY_RUN(message) \
    (waiting >> (message) & 1) && \
    (served[KEY(its_first + message)] == ticket[message] || BUG == tickets_ignored)

inline run_message(message)
{
    handle(its_first + message);
    served[KEY(its_first + message)] = ticket[message] + 1;
    ticket[message] = 0;
    waiting = waiting & ~(1 << message)
}

#define IS_DENSE (its_count == 2 && HAS_OUTPUT(its_first) && HAS_OUTPUT(its_first + 1))

inline write_outputs()
{
    for (at : its_first .. its_first + its_count - 1) {
        if
        :: HAS_OUTPUT(at) -> write_output(place, at); place++
        :: else
        fi
    }
}

inline finish_chunk()
{
    write_note(its_piece, (IS_DENSE -> dense : routed), its_count);
    finished[its_piece % PIECES] = its_piece + 1
}

inline work_on_chunk()
{
    d_step { admitted == number || BUG == admitted_out_of_turn -> admit() };
    if
    :: d_step { /* rk_deal_with_obstacle() */
        meets_obstacle && (placed == number || BUG == obstacle_does_not_wait) ->
        assert(state[0] + state[1] == OBSTACLE);
        steered = true;
        meets_obstacle = false;
        closing = closing || BUG != cut_does_not_close
       }
    :: d_step { !meets_obstacle -> closing = closing || is_cut && BUG != cut_does_not_close }
    fi;
    d_step {
        said = (is_cut && BUG != cut_not_told -> NONE : INPUT(its_first));
        admitted = number + 1;
        is_cut = false
    };
    do
    :: d_step { MAY_RUN(0) -> run_message(0) }
    :: d_step { MAY_RUN(1) -> run_message(1) }
    :: d_step { /* rk_place_outputs() */
        !waiting && (placed == number || BUG == placed_out_of_turn) ->
        place = reserved;
        if
        :: IS_DENSE -> reserved = reserved + its_count
        :: else -> write_outputs(); reserved = place; notes[its_piece % PIECES].after = place
        fi;
        placed = (BUG == refused_chunk_not_placed && !its_count -> placed : number + 1);
        if
        :: BUG == finished_before_written -> finish_chunk()
        :: else
        fi
       };
        break
    od;
    atomic {
        if
        :: IS_DENSE -> write_outputs()
        :: else
        fi;
        if
        :: BUG != finished_before_written -> finish_chunk()
        :: else
        fi;
        its_first = 0; its_count = 0; its_piece = 0; place = 0;
        number = number + WORKERS
    }
}

#define IS_AWAKE (!(at_barrier >> _pid & 1))
#define IS_LAST_WAKING (last_waking == waking || BUG == leaves_at_any_waking && last_waking)

/* rk_work() */
active [WORKERS] proctype worker()
{
    byte its_first, its_count, its_piece; /* of the chunk in hand */
    byte number = _pid, waking = 1, slept_at = 1, ticket[2], waiting, place;
    bool is_cut, meets_obstacle;
end_asleep:
    do
    :: d_step {
        IS_IN_ROUND && IS_AWAKE && IS_LAST_WAKING ->
        returned = returned | 1 << _pid;
        number = _pid; waking = 1; slept_at = 1
       }
    :: IS_IN_ROUND && IS_AWAKE && !IS_LAST_WAKING ->
        do
        :: d_step { chunks_word / 2 > number -> fetch() }; work_on_chunk()
        :: d_step {
            chunks_word / 2 <= number && chunks_word % 2 &&
            (chunks_word != slept_at || BUG == sleeps_on_old_word) ->
            slept_at = chunks_word;
            waking++;
            at_barrier = at_barrier | 1 << _pid
           };
            break
        od
    od
}

/* ---- The keeper. ---- */

/* rk_refresh_room(): any credit that the consumer may have given since. A large ring needs none. */
inline refresh_room()
{
    do
    :: VARIANT == little_room && consumed < tail -> consumed++
    :: break
    od
}

inline retire(slot)
{
    if
    :: notes[slot].kind == routed -> tail = notes[slot].after
    :: notes[slot].kind == dense -> tail = tail + notes[slot].count
    :: notes[slot].kind == replied -> write_output(tail, notes[slot].reply); tail++
    :: else
    fi;
    next = next + notes[slot].count;
    handled = handled + notes[slot].count;
    assert(tail == OUTPUTS_BEFORE(next));
    for (at : 0 .. tail - 1) {
        assert(output[at])
    };
    write_note(slot, 0, 0);
    notes[slot].after = 0;
    notes[slot].reply = 0
}

#define ROOM (consumed + CAPACITY - tail)

/* rk_keep() */
active proctype keeper()
{
    byte done;
end:
    do
    :: atomic {
        IS_IN_ROUND && IS_FINISHED(done) ->
        do
        :: IS_FINISHED(done) -> retire(done % PIECES); done++
        :: else -> break
        od
       };
        atomic {
            refresh_room();
            retired = done;
            limit = (BUG == limit_from_dealt -> dealt : handled) + ROOM
        }
    :: d_step {
        IS_IN_ROUND && last_waking && !IS_FINISHED(done) ->
        returned = returned | 1 << _pid;
        done = 0
       }
    od
}

/* ---- The front. ---- */

inline wake_workers()
{
    at_barrier = 0;
    wakings++;
    workers_are_awake = true
}

inline send_workers_to_sleep()
{
    chunks_word = 2 * chunks + 1;
    said = (said == NONE || BUG == choice_trusted_after_sleep -> said : WITH_CARE);
    workers_are_awake = false
}

#define POSITION (began_at + dealt)
#define HAS_ROOM(records) \
    (POSITION + records <= RECORDS && (dealt + records <= limit || BUG == gate_ignored))
#define HAS_NOTE(bug) (pieces - retired < PIECES || BUG == bug)
#define IS_OPEN(piece) ((piece) < pieces && !IS_FINISHED(piece))
#define ALL_ARE_FINISHED (!IS_OPEN(retired) && !IS_OPEN(retired + 1) && !IS_OPEN(retired + 2))

inline deal(records)
{
    orders[chunks % PIECES].first = POSITION;
    orders[chunks % PIECES].count = records;
    orders[chunks % PIECES].piece = pieces;
    dealt = dealt + records;
    pieces++;
    chunks++;
    chunks_word = 2 * chunks
}

/* rk_serve_lone(). The reply is in the doorbell at once, and the keeper copies it into the ring. */
inline serve_lone()
{
    choice = INPUT(POSITION);
    handle(POSITION);
    assert(!HAS_OUTPUT(POSITION) ||
           reserved == OUTPUTS_BEFORE(POSITION) && reserved < consumed + CAPACITY);
    reserved = reserved + HAS_OUTPUT(POSITION);
    write_note(pieces, (HAS_OUTPUT(POSITION) -> replied : silent), 1);
    notes[pieces % PIECES].reply = POSITION;
    dealt++;
    pieces++;
    lone_pieces = pieces
}

inline begin_round()
{
    limit = ROOM;
    at_barrier = ALL_WORKERS;
    in_round = true
}

inline end_round()
{
    assert(!dealt || handled || steered);
    next = next + steered;
    began_at = (BUG == dealt_not_reset -> POSITION : next);
    for (at : 0 .. PIECES - 1) {
        finished[at] = (BUG == finished_not_reset -> finished[at] : 0)
    };
    in_round = false; closing = false; steered = false; workers_are_awake = false;
    returned = 0; last_waking = 0; wakings = 0; chunks_word = 1; lone_pieces = 0;
    admitted = 0; said = WITH_CARE; placed = 0; retired = 0; limit = 0; handled = 0;
    dealt = 0; pieces = 0; chunks = 0; was_open = false
}

active proctype front()
{
    byte began_at, pieces, chunks, wakings;
    bool workers_are_awake, was_open;
    do
    :: began_at == RECORDS -> break
    :: atomic { began_at < RECORDS -> refresh_room(); consumed = consumed + !ROOM; begin_round() };
        /* rk_find_messages(). It reads `closing` after it has looked for open chunks. */
        do
        :: d_step { workers_are_awake && ALL_ARE_FINISHED -> send_workers_to_sleep() }
        :: d_step { BUG == closing_read_first && !closing && !was_open -> was_open = true }
        :: d_step {
            !workers_are_awake && (!closing || was_open) &&
            HAS_ROOM(1) && HAS_NOTE(lone_overruns_notes) && POSITION != OBSTACLE -> serve_lone()
           }
        :: d_step {
            BUG == lone_beside_chunks && !closing && HAS_ROOM(1) && HAS_NOTE(lone_overruns_notes) &&
            POSITION != OBSTACLE -> serve_lone()
           }
        :: !closing && HAS_ROOM(1) && HAS_NOTE(notes_overrun) ->
            if
            :: workers_are_awake
            :: d_step { !workers_are_awake && at_barrier == ALL_WORKERS -> wake_workers() }
            fi;
            if
            :: d_step { deal(1) }
            :: d_step { HAS_ROOM(2) && INPUT(POSITION) == INPUT(POSITION + 1) -> deal(2) }
            fi
        :: closing || dealt -> break /* or time is up, or the readers are behind */
        od;
        do /* await_keeper() */
        :: d_step { !closing && retired != pieces && (retired || BUG == closed_before_progress) ->
                    closing = true }
        :: d_step {
            retired == pieces || BUG == keeper_not_awaited ->
            if
            :: BUG == left_awake
            :: else -> send_workers_to_sleep()
            fi;
            last_waking = wakings + 1
           };
            break
        od;
        atomic { at_barrier == ALL_WORKERS -> wake_workers() };
        d_step { returned == (2 << WORKERS) - 1 -> end_round() }
    od;
    assert(next == RECORDS && state[0] + state[1] == RECORDS - 1)
}
