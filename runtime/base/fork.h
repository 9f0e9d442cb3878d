/* Telling a forked child, which has none of the runtime's threads or rings, from its parent. */
#ifndef RK_BASE_FORK_H
#define RK_BASE_FORK_H

#include "base/error.h"

/* Goes up in each child. A handle keeps the value that it was made under. */
extern unsigned rk_fork_generation;

/* Goes up in each child too, and whenever a sender of this process has to look at its link again.
 * That closes every cursor; see rk/detail/cursor.h. */
extern uint32_t rk_cursor_epoch;

static inline void rk_close_all_cursors(void)
{
    __atomic_fetch_add(&rk_cursor_epoch, 1, __ATOMIC_RELEASE); /* pairs with rk_cursor_close() */
}

/* Starts the counting of generations, unless that is done. */
int rk_fork_watch(void);

static inline int rk_check_process(unsigned generation)
{
    if (__builtin_expect(generation == rk_fork_generation, 1))
        return 0;
    return rk_fail_plainly(-ECHILD, "this handle belongs to the parent process; a forked child "
                                    "must open a runtime of its own, and exec first to use a GPU");
}

/* Work for a child to do just after fork(). It must be async-signal-safe. */
struct rk_fork_hook {
    void (*in_child)(void *context);
    void *context;
    struct rk_fork_hook *next;
};

/* Runs `make`, unless it is NULL, and if that succeeds adds the hook, with no fork in between. It
 * calls rk_fork_watch(). */
int rk_fork_hook_add(struct rk_fork_hook *hook, int (*make)(void *context));

/* No fork happens between these two, so a descriptor and a hook's record of it change as one. */
void rk_fork_hold_off(void);
void rk_fork_allow(void);

/* Accepts a hook that was never added. */
void rk_fork_hook_remove(struct rk_fork_hook *hook);

#endif
