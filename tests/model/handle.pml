/* A sender or receiver waits for a CPU thread, as in runtime/endpoint/handle.c: in a futex, in a futex
 * where membarrier is denied, or in poll() on its descriptor. No wake-up is lost. */

#define RINGS 1
#define WAITERS 1
#include "notifier.pml"

mtype = { futex, no_membarrier, descriptor };

#define MESSAGES 4

bool readable;

active proctype producer()
{
    byte before;
    do
    :: issued[0] < MESSAGES ->
        publish(0, VARIANT == no_membarrier && BUG != never_strikes);
        if
        :: before -> waiter_wake(0); readable = true
        :: else
        fi
    :: else -> break
    od
}

inline arm()
{
    waiter_reset(0);
    exchange(armed[0], true);
    if
    :: !before && VARIANT != no_membarrier -> notifier_barrier()
    :: else
    fi
}

active proctype consumer()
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
            :: !wait_is_armed ->
                readable = readable && BUG == drained_after_look;
                arm();
                wait_is_armed = true
            :: else ->
                if
                :: BUG == reset_after_look -> waiter_reset(0)
                :: BUG == drained_after_look -> readable = false
                :: else
                fi;
                if
                :: VARIANT == descriptor -> readable
                :: else -> waiter_sleep(0, false)
                fi;
                wait_is_armed = false
            fi
        fi
    od
}
