/* Handing jobs to work-groups, and noticing one that does not come back. This is the hot path. */
#include "base/clock.h"
#include "engine/opencl/opencl.h"

/* A worker naps for a millisecond at most, so this is well within a slice of patience. */
enum { POLLS_PER_WATCH = 8 };

static void post(struct rk_opencl *cl, uint32_t at, struct rk_job_room *room)
{
    struct rk_job_box *box = &cl->boxes->each[at];
    cl->uses[at] = (struct rk_box_use){ .room = room };
    box->on_host = (uintptr_t)room->job;
    box->on_device = (uintptr_t)room->on_device;
    /* Pairs with the acquire in rk_await_job(), or in posted_in() of launch.c. Either a kernel that
     * is ending sees the job there, or we see that it has ended. */
    __atomic_store_n(&box->posted, box->posted + 1, __ATOMIC_SEQ_CST);
    if (!__atomic_load_n(&cl->is_polling, __ATOMIC_SEQ_CST))
        rk_waiter_wake(&cl->driver_waiter);
}

static __attribute__((noinline)) void watch(struct rk_opencl *cl, uint32_t at)
{
    const rk_runtime_opts *opts = &cl->simd.setup->opts;
    const struct rk_job_box *box = &cl->boxes->each[at];
    struct rk_box_use *use = &cl->uses[at];
    const bool is_taken = rk_load_relaxed(&box->taken) == box->posted; /* only compared */
    const int64_t limit_ns = rk_kernel_silence_limit_ns(opts, is_taken);
    if (!use->is_watched || is_taken != use->was_taken)
        *use = (struct rk_box_use){ use->room, 0, true, is_taken, rk_patience_of(limit_ns) };
    if (!cl->is_open || !rk_patience_check(use->patience))
        return;
    char cause[RK_TEXT_SIZE];
    rk_kernel_describe_silence(cause, is_taken, limit_ns);
    rk_opencl_lose(cl, cause);
}

static void reap(struct rk_opencl *cl, uint32_t at)
{
    const struct rk_job_box *box = &cl->boxes->each[at];
    struct rk_box_use *use = &cl->uses[at];
    /* Pairs with the release in rk_return_job(), or in run_jobs() of launch.c. */
    if (rk_load_acquire(&box->done) == box->posted) {
        use->room->state = RK_JOB_NONE;
        use->room = NULL;
    } else if (++use->polls % POLLS_PER_WATCH == 0) {
        watch(cl, at);
    }
}

static void serve_box(struct rk_opencl *cl, uint32_t at)
{
    if (cl->uses[at].room)
        reap(cl, at);
    struct rk_job_room *waiting = cl->first_waiting;
    if (cl->uses[at].room || !waiting)
        return;
    cl->first_waiting = waiting->next_waiting;
    waiting->box = at;
    post(cl, at, waiting);
}

/* A job that has a box needs a look at that one alone. */
enum rk_job_state rk_opencl_poll(struct rk_opencl *cl, const struct rk_job_room *room)
{
    if (room->state == RK_JOB_RUNNING && rk_opencl_is_lost(cl))
        return RK_JOB_LOST;
    if (room->state == RK_JOB_RUNNING && room->box != RK_NO_BOX)
        serve_box(cl, room->box);
    for (uint32_t at = 0; room->box == RK_NO_BOX && at < rk_opencl_groups(cl); at++)
        serve_box(cl, at);
    return room->state;
}

/* A lost engine's rooms may be closed while they are still listed. */
void rk_opencl_submit(struct rk_opencl *cl, struct rk_job_room *room)
{
    room->state = RK_JOB_RUNNING;
    room->box = RK_NO_BOX;
    room->next_waiting = NULL;
    if (rk_opencl_is_lost(cl))
        return;
    *(cl->first_waiting ? &cl->last_waiting->next_waiting : &cl->first_waiting) = room;
    cl->last_waiting = room;
    rk_opencl_poll(cl, room);
}
