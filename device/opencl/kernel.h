/* A module's OpenCL kernel. The build runs the C preprocessor over a module, with libc/ in place of
 * the system's headers, and embeds the result. The engine compiles that for the device at hand, and
 * defines these two, which the first pass has left as they are:
 *
 *   RK_GROUP_SIZE   work-items in a group
 *   RK_HOST_SCOPE   the memory scope that includes the host, if the device has one */
#ifndef RK_DEVICE_OPENCL_KERNEL_H
#define RK_DEVICE_OPENCL_KERNEL_H

#include "calls.h"

enum { RK_POLLS_FOR_EXIT = 16 };

RK_INLINE uint32_t rk_box_load(__global uint32_t *word, memory_order order)
{
    return atomic_load_explicit((volatile __global atomic_uint *)word, order, RK_HOST_SCOPE);
}

RK_INLINE void rk_box_store(__global uint32_t *word, uint32_t value, memory_order order)
{
    atomic_store_explicit((volatile __global atomic_uint *)word, value, order, RK_HOST_SCOPE);
}

/* Or else the host launches it for the jobs that wait, and copies them to the device and back. */
RK_INLINE bool rk_persists(const __global struct rk_job_boxes *boxes)
{
    return boxes->most_idle_polls;
}

/* Relaxed: the end of the kernel orders all that matters. */
RK_INLINE bool rk_must_exit(__global struct rk_job_boxes *boxes)
{
    return rk_box_load(&boxes->must_exit, memory_order_relaxed) ||
           rk_box_load(&boxes->has_exited, memory_order_relaxed);
}

/* For the leader: false if the group is to exit. A group that the device starts late still runs the
 * job that it finds, or a busy device would never get to it. */
RK_INLINE bool rk_await_job(__global struct rk_job_boxes *boxes, __global struct rk_job_box *box,
                            bool has_served)
{
    if (!rk_persists(boxes))
        return !has_served && box->posted != box->done;
    if (has_served && rk_must_exit(boxes))
        return false;
    const uint32_t done = rk_box_load(&box->done, memory_order_relaxed); /* its own */
    for (uint32_t polls = 1, most = boxes->most_idle_polls; polls < most; polls++) {
        if (rk_box_load(&box->posted, memory_order_relaxed) != done) {
            /* Pairs with the release in post() of the engine. `taken` is only compared. */
            rk_box_store(&box->taken, rk_box_load(&box->posted, memory_order_acquire),
                         memory_order_relaxed);
            return true;
        }
        if (polls % RK_POLLS_FOR_EXIT == 0 && rk_must_exit(boxes))
            return false;
    }
    rk_box_store(&boxes->has_exited, 1, memory_order_relaxed);
    return false;
}

typedef uint32_t rk_job_unit __attribute__((vector_size(RK_JOB_UNIT), may_alias));

/* Handlers work on a copy in the device's memory, as they may read a message many times. */
RK_INLINE void rk_copy_job(__global void *to, const __global void *from, uint64_t first,
                           uint64_t end)
{
    for (uint64_t at = first / RK_JOB_UNIT + rk_item(); at < end / RK_JOB_UNIT; at += RK_GROUP_SIZE)
        ((__global rk_job_unit *)to)[at] = ((const __global rk_job_unit *)from)[at];
}

/* NULL if the group is to exit. */
RK_INLINE __global struct rk_job *rk_fetch_job(__global struct rk_job_boxes *boxes, bool has_served,
                                               __local bool *has_job)
{
    __global struct rk_job_box *box = &boxes->each[get_group_id(0)];
    if (rk_item() == 0)
        *has_job = rk_await_job(boxes, box, has_served);
    rk_team_sync();
    const bool found = *has_job;
    const __global struct rk_job *on_host = (__global struct rk_job *)(found ? box->on_host : 0);
    __global struct rk_job *job = (__global struct rk_job *)(found ? box->on_device : 0);
    if (rk_persists(boxes) && found)
        rk_copy_job(job, on_host, 0, on_host->envelopes);
    rk_team_sync();
    return job;
}

RK_INLINE void rk_return_job(__global struct rk_job_boxes *boxes, const __global struct rk_job *job)
{
    __global struct rk_job_box *box = &boxes->each[get_group_id(0)];
    rk_team_sync();
    if (rk_persists(boxes))
        rk_copy_job((__global void *)box->on_host, job, job->calls, job->end);
    else if (rk_item() == 0)
        rk_job_calls(job)->job_has_run = true;
    rk_team_sync();
    if (rk_persists(boxes) && rk_item() == 0) /* pairs with the acquire in reap() of the engine */
        rk_box_store(&box->done, rk_box_load(&box->taken, memory_order_relaxed),
                     memory_order_release);
}

/* clang-format off */
#define RK_IMPL_INDEX(name) name##_rk_index,
#define RK_IMPL_CASE(name) case name##_rk_index: name##_rk_job(rk_job_, rk_team_words_); break;
#define RK_IMPL_SIGN(name) *rk_signature_ = rk_job_sign(*rk_signature_, name##_rk_describe());

#define RK_IMPL_MODULE(name, ...)                                                                  \
    RK_IMPL_MAP(RK_IMPL_TYPE, __VA_ARGS__)                                                         \
    RK_IMPL_MAP(RK_IMPL_JOB, __VA_ARGS__)                                                          \
    enum { RK_IMPL_MAP(RK_IMPL_INDEX, __VA_ARGS__) };                                              \
    __kernel __attribute__((reqd_work_group_size(RK_GROUP_SIZE, 1, 1)))                            \
    void rk_kernel(__global struct rk_job_boxes *rk_boxes_)                                        \
    {                                                                                              \
        __local uint64_t rk_team_words_[RK_GROUP_SIZE];                                            \
        __local bool rk_has_job_;                                                                  \
        for (bool rk_has_served_ = false;; rk_has_served_ = true) {                                \
            __global struct rk_job *rk_job_ = rk_fetch_job(rk_boxes_, rk_has_served_, &rk_has_job_);\
            if (!rk_job_)                                                                          \
                return;                                                                            \
            if (!rk_job_->count && rk_item() == 0) {                                               \
                __global uint64_t *rk_signature_ = &rk_job_calls(rk_job_)->key;                    \
                RK_IMPL_MAP(RK_IMPL_SIGN, __VA_ARGS__)                                             \
            }                                                                                      \
            switch (rk_job_->type) { RK_IMPL_MAP(RK_IMPL_CASE, __VA_ARGS__) }                      \
            rk_return_job(rk_boxes_, rk_job_);                                                     \
        }                                                                                          \
    }                                                                                              \
    struct name##_rk_module
/* clang-format on */

#endif
