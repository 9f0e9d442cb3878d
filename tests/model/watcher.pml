/* A receiver waits for a kernel, which can wake nobody: runtime/engine/cuda/watcher_thread.c does
 * it while the kernel runs, and the driver thread when it has exited. No wake-up is lost, whether
 * the last kernel exits or stays. The kernel's stores arrive when they will, and all of them by its
 * end. */

#define RINGS 1
#define WAITERS 2
#define RECEIVER 0
#define RELAY 1
#include "notifier.pml"

mtype = { receiver_sleeps };

#define MESSAGES 2

byte seen;
bool locked, flying, received_all;

#define lock() d_step { !locked -> locked = true }
#define unlock() locked = false

/* rk_notifier_watch() */
inline watcher_pass()
{
    sleepers = armed[0];
    if
    :: sleepers ->
        before = visible[0];
        if
        :: before > seen ->
            sleepers = false;
            exchange(armed[0], false);
            if
            :: before && BUG != watcher_only_disarms -> waiter_wake(RECEIVER)
            :: else
            fi
        :: else
        fi
    :: else
    fi
}

active proctype driver_thread_and_kernel()
{
    byte before;
    bool sleepers;
    do
    :: issued[0] == MESSAGES -> break
    :: else ->
        lock(); flying = true; unlock();
        if
        :: BUG == no_wake_at_launch
        :: else -> waiter_wake(RELAY)
        fi;
        do
        :: issued[0] < MESSAGES -> issued[0]++
        :: issued[0] == MESSAGES -> goto resident
        :: break
        od;
        drain(0);
        lock();
        flying = false;
        if
        :: BUG == no_pass_at_landing
        :: else -> watcher_pass()
        fi;
        unlock()
    od;
resident:
    skip
}

active proctype watcher()
{
    byte before;
    bool sleepers;
    do
    :: received_all -> break
    :: else ->
        waiter_reset(RELAY);
        lock();
        if
        :: flying -> watcher_pass()
        :: else -> sleepers = false
        fi;
        unlock();
        /* A nap ends only when the next pass would differ, or polling would hide a deadlock. */
        waiter_sleep(RELAY, (received_all ||
                             sleepers && (!flying || !armed[0] || visible[0] > seen)))
    od
}

active proctype receiver()
{
    byte next, before;
    bool wait_is_armed;
    do
    :: next == MESSAGES -> break
    :: next < MESSAGES ->
        if
        :: visible[0] > next && !(wait_is_armed && BUG == no_second_look) ->
            next++;
            wait_is_armed = false
        :: else ->
            if
            :: wait_is_armed -> waiter_sleep(RECEIVER, false)
            :: else -> /* rk_notifier_arm(), which needs no barrier here */
                waiter_reset(RECEIVER);
                seen = next;
                exchange(armed[0], true);
                if
                :: !before && BUG != watcher_not_told -> waiter_wake(RELAY)
                :: else
                fi
            fi;
            wait_is_armed = !wait_is_armed
        fi
    od;
    received_all = true
}
