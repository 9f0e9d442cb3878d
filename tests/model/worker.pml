/* A SIMD worker with two shards, as in runtime/engine/cpu/worker.c. It polls only the hot ones, and
 * a cold one's notifier puts its alarm on the worker's list. No message is left waiting. */

#define RINGS 2
#define WAITERS 3 /* each shard's alarm, and then the worker's own */
#define WORKER 2
#include "notifier.pml"

mtype = { two_nodes };

#define MESSAGES(ring) (2 - (ring))
#define ALL_TAKEN (taken[0] + taken[1] == MESSAGES(0) + MESSAGES(1))
#define NONE 9

byte woken = NONE, next_alarm[RINGS];

active [RINGS] proctype producer()
{
    byte ring = _pid - 1, before, head; /* store_buffers() is process 0 */
    do
    :: issued[ring] < MESSAGES(ring) ->
        publish(ring, false);
        if
        :: before -> exchange(signal[ring], WOKEN)
        :: else -> before = WOKEN
        fi;
        if
        :: before == QUIET ->
            if
            :: BUG == parent_before_push -> waiter_wake(WORKER)
            :: else
            fi;
            do /* push_on_parent() */
            :: d_step { head = woken; next_alarm[ring] = head };
                if
                :: atomic { woken == head -> woken = ring; head = 0 }; break
                :: woken != head
                fi
            od;
            if
            :: BUG != parent_before_push -> waiter_wake(WORKER)
            :: else
            fi
        :: else
        fi;
        before = 0
    :: else -> break
    od
}

byte taken[RINGS];
bool hot[RINGS] = true;

inline answer_wake()
{
    waiter_reset(WORKER);
    d_step { node = woken; woken = NONE };
    do
    :: node == NONE -> break
    :: else ->
        if
        :: BUG == next_after_reset -> waiter_reset(node); before = next_alarm[node]
        :: else -> before = next_alarm[node]; waiter_reset(node)
        fi;
        d_step { hot[node] = true; node = before; before = 0 }
    od
}

/* Either shard may have been busy, and so stay hot. */
inline cool()
{
    for (node : 0 .. RINGS - 1) {
        if
        :: d_step {
            hot[node] -> cooling[node] = true;
            needs_barrier = needs_barrier || !armed[node];
            armed[node] = true
           }
        :: true
        fi
    }
    if
    :: needs_barrier -> notifier_barrier(); needs_barrier = false
    :: else
    fi;
    for (node : 0 .. RINGS - 1) {
        d_step {
            if
            :: cooling[node] && visible[node] > taken[node] && BUG != no_second_look ->
                taken[node]++
            :: else -> hot[node] = hot[node] && !cooling[node]
            fi;
            cooling[node] = false
        }
    }
}

active proctype worker()
{
    byte node, before;
    bool needs_barrier, cooling[RINGS];
    do
    :: ALL_TAKEN -> break
    :: signal[WORKER] != QUIET -> answer_wake()
    :: d_step { hot[0] && visible[0] > taken[0] -> taken[0]++ }
    :: d_step { hot[1] && visible[1] > taken[1] -> taken[1]++ }
    :: hot[0] || hot[1] -> cool()
    :: !hot[0] && !hot[1] && !ALL_TAKEN -> waiter_sleep(WORKER, false)
    od
}
