/* runtime/ring/notifier.c, one step for each access, for the models of sleeping to include.
 *
 * Publishing is a plain store, which waits in its thread's store buffer: `issued` is what the
 * thread has stored, and `visible` what others see. A read-modify-write drains its own thread's
 * buffer, and membarrier(2) drains all. Sleeps have no timeout, so a lost wake-up is a deadlock. */

mtype = { nothing, no_barrier, notifier_before_index, no_second_look, reset_after_look,
          futex_unchecked, never_strikes, drained_after_look, parent_before_push,
          next_after_reset, watcher_not_told, no_wake_at_launch, no_pass_at_landing,
          watcher_only_disarms };

#define QUIET 0
#define WOKEN 1
#define ASLEEP 2

byte issued[RINGS], visible[RINGS];
bool armed[RINGS];
byte signal[WAITERS];
bool in_futex[WAITERS];

#define drain(ring) visible[ring] = issued[ring]

active proctype store_buffers()
{
end:
    do
    :: d_step { visible[0] < issued[0] -> visible[0]++ }
    :: d_step { visible[RINGS - 1] < issued[RINGS - 1] -> visible[RINGS - 1]++ }
    od
}

inline exchange(word, value)
{
    d_step { before = word; word = value }
}

inline waiter_wake(waiter)
{
    exchange(signal[waiter], WOKEN);
    if
    :: before == ASLEEP -> in_futex[waiter] = false
    :: else
    fi
}

inline waiter_reset(waiter)
{
    signal[waiter] = QUIET
}

/* `may_return` stands for a timeout. */
inline waiter_sleep(waiter, may_return)
{
    if
    :: d_step { signal[waiter] == QUIET -> signal[waiter] = ASLEEP };
        in_futex[waiter] = signal[waiter] == ASLEEP || BUG == futex_unchecked;
        d_step { !in_futex[waiter] || may_return -> in_futex[waiter] = false };
        signal[waiter] = (signal[waiter] == ASLEEP -> QUIET : signal[waiter])
    :: signal[waiter] != QUIET
    fi
}

inline notifier_barrier()
{
    if
    :: BUG == no_barrier
    :: else -> drain(0); drain(RINGS - 1)
    fi
}

/* rk_ring_publish(). Leaves `before` set if it fired an armed notifier, whose sleeper it must
 * wake. */
inline publish(ring, always_strikes)
{
    if
    :: BUG == notifier_before_index -> before = armed[ring]; issued[ring]++
    :: else -> issued[ring]++; before = armed[ring] || always_strikes
    fi;
    if
    :: before -> d_step { drain(ring); before = armed[ring]; armed[ring] = false }
    :: else
    fi
}
