/* Exiting and launching again: runtime/engine/cuda/driver_thread.c and device/gpu/schedule.cuh.
 *
 * A sender feeds block 0, that feeds block 1 through device memory, and that a receiver. Another
 * thread quiesces the engine at any time. Every message is handled once, every launch for waiting
 * work does some, and nobody waits for ever. While the engine is quiesced no block runs, and every
 * shard is as it was saved; a launch that only saves sees to that. Notifiers act at once here, as
 * handle.pml shows that they may be taken to; what is under the lock is one step. */

mtype = { leased, resident };
mtype = { nothing, no_second_look, no_notifier_for_room, positions_not_read_back, no_first_turn,
          hold_does_not_wait, hold_before_launch_missed, release_does_not_wake, holds_starve,
          leaving_not_shared, leaving_not_numbered, idle_count_not_undone, no_launch_to_save,
          hold_without_checkpoint, hold_does_not_wake, one_save_trusted };

#define MESSAGES 2
#define HOLDS 2
#define BLOCKS 2

/* Ring r feeds block r, and holds one message. */
byte index[BLOCKS + 1], consumed[BLOCKS + 1];
byte planned[BLOCKS], read_back[BLOCKS]; /* each block's position, in the plan and in its shard */
bool input_notifier, room_notifier, woken;

byte holds = 0;
bool owns_shards, flying, told_to_leave, is_held, driver_thread_had_turn = true;
bool unsaved, only_saves; /* the first is !shards_are_saved */

/* The grid's. A launch's number is only ever compared with that of the last one to end. */
bool running[BLOCKS], changed[BLOCKS], leaving, moved;
byte idle_blocks;

#define CAN_MOVE(block, next) (index[block] > next && consumed[block + 1] == next)
#define WORK_WAITS (CAN_MOVE(0, read_back[0]) || CAN_MOVE(1, read_back[1]))

inline ring(notifier)
{
    d_step { woken = woken || notifier; notifier = false }
}

inline set_idle(wanted)
{
    idle_blocks = idle_blocks + wanted - idle;
    idle = wanted
}

/* Only the block that the host feeds reads the control word. */
#define IS_TOLD (leaving && BUG != leaving_not_shared || me == 0 && told_to_leave)

active [BLOCKS] proctype block()
{
    byte me = _pid, next;
    bool had_turn, told, idle;
end_landed:
    do
    /* A consumer saves after its producer, and may give up waiting for that. */
    :: d_step {
        running[me] && only_saves ->
        changed[me] = me == 1 && changed[0] && changed[1];
        running[me] = false
       }
    :: atomic {
        running[me] && !only_saves -> next = planned[me]; had_turn = BUG == no_first_turn; break
       }
    od;
end_polling:
    do
    /* A poll. One that would change nothing is left out, or polling would hide a deadlock. */
    :: !told && (!had_turn || IS_TOLD || CAN_MOVE(me, next)) ->
        told = IS_TOLD;
        if
        :: d_step {
            CAN_MOVE(me, next) ->
            assert(!is_held && index[me + 1] == next);
            set_idle(false);
            next++;
            index[me + 1] = next;
            changed[me] = true;
            moved = true
           };
            consumed[me] = next
        :: !CAN_MOVE(me, next)
        :: had_turn /* its loads were stale, which they cannot be at the start of a launch */
        fi;
        had_turn = true
    :: d_step { VARIANT == leased && had_turn && !idle -> set_idle(true) }
    :: had_turn && (told || idle && idle_blocks == BLOCKS) -> break
    :: had_turn && VARIANT == leased -> break /* the lease is over */
    od;
    leaving = true;
    d_step {
        assert(VARIANT == leased || told_to_leave);
        if
        :: BUG != idle_count_not_undone -> set_idle(false)
        :: else -> idle = false
        fi;
        planned[me] = next;
        next = 0;
        told = false;
        had_turn = false;
        running[me] = false
    };
    goto end_landed
}

inline fly()
{
    d_step { input_notifier = input_notifier && only_saves; room_notifier = room_notifier && only_saves };
    d_step {
        flying = true;
        unsaved = true;
        told_to_leave = holds && BUG != hold_before_launch_missed
    };
    d_step {
        assert(idle_blocks == 0);
        planned[0] = read_back[0];
        planned[1] = read_back[1];
        leaving = leaving && BUG == leaving_not_numbered;
        moved = only_saves || !WORK_WAITS;
        running[0] = true;
        running[1] = true
    };
end_watching:
    atomic { !running[0] && !running[1] -> woken = false; assert(moved) };
    d_step {
        flying = false;
        unsaved = (changed[0] || changed[1]) && !(only_saves && BUG == one_save_trusted);
        only_saves = false
    };
    if
    :: d_step {
        BUG != positions_not_read_back -> read_back[0] = planned[0]; read_back[1] = planned[1]
       }
    :: else
    fi
}

inline settle_turn()
{
    only_saves = !busy && holds && unsaved && BUG != no_launch_to_save;
    busy = busy || only_saves;
    driver_thread_had_turn = driver_thread_had_turn || owns_shards && !busy;
    owns_shards = busy
}

active proctype driver_thread()
{
    bool busy;
    do
    :: if
        :: d_step {
            !holds || owns_shards ->
            woken = false;
            owns_shards = true;
            busy = VARIANT == resident && !holds
           };
            busy = busy || WORK_WAITS;
            if
            :: busy
            :: else ->
                input_notifier = true;
                room_notifier = consumed[BLOCKS] != read_back[BLOCKS - 1] && BUG != no_notifier_for_room;
                busy = WORK_WAITS && BUG != no_second_look
            fi;
            d_step { settle_turn() }
        :: d_step { holds && !owns_shards -> woken = false; busy = false; settle_turn() }
        fi;
        if
        :: busy -> fly(); d_step { owns_shards = false; driver_thread_had_turn = true }
        :: else
        fi;
end_asleep:
        busy || woken
    od
}

active proctype holder()
{
    byte done;
    do
    :: done < HOLDS ->
        d_step {
            holds++;
            told_to_leave = told_to_leave || flying;
            woken = woken || flying || unsaved && BUG != hold_does_not_wake
        };
        d_step {
            !owns_shards && (!unsaved || BUG == hold_without_checkpoint) ||
            BUG == hold_does_not_wait ->
            assert(!changed[0] && !changed[1]);
            assert(driver_thread_had_turn); /* or repeated changes would starve the actors */
            is_held = true
        };
        d_step {
            is_held = false;
            holds--;
            owns_shards = owns_shards || BUG != holds_starve;
            woken = woken || BUG != release_does_not_wake;
            driver_thread_had_turn = BUG == hold_does_not_wait;
            done++
        }
    :: break
    od
}

active proctype sender()
{
    do
    :: d_step { index[0] < MESSAGES && consumed[0] == index[0] -> index[0]++ }; ring(input_notifier)
    :: index[0] == MESSAGES -> break
    od
}

active proctype receiver()
{
    do
    :: d_step { index[BLOCKS] > consumed[BLOCKS] -> consumed[BLOCKS]++ }; ring(room_notifier)
    :: consumed[BLOCKS] == MESSAGES -> break
    od
}
