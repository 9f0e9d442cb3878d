#include "harness/rig.h"

#include <stdio.h>

#include "harness/cpus.h"
#include "harness/fail.h"

struct rig open_rig_with(const rk_module *module, rk_runtime_opts opts)
{
    struct rig rig = { 0 };
    opts.size = sizeof opts;
    unpin();
    check_rk(rk_open(module, &opts, &rig.runtime));
    return rig;
}

static struct rig open_workers(const rk_module *module, int workers, int64_t spin_ns)
{
    char cpus[MOST_SEATS * 8];
    int length = snprintf(cpus, sizeof cpus, "%d", cpu_of_seat(WORKER_SEAT));
    for (int seat = WORKER_SEAT + 1; seat < WORKER_SEAT + workers && seat < seat_count(); seat++)
        length += snprintf(cpus + length, sizeof cpus - length, ",%d", cpu_of_seat(seat));
    return open_rig_with(
        module, (rk_runtime_opts){ .backend = RK_BACKEND_SIMD, .cpus = cpus, .spin_ns = spin_ns });
}

struct rig open_rig(const rk_module *module, int workers)
{
    return open_workers(module, workers, 0);
}

struct rig open_spinning_rig(const rk_module *module)
{
    return open_workers(module, 1, RK_FOREVER);
}

struct rig open_rig_on_all_cores(const rk_module *module)
{
    return open_rig_with(module,
                         (rk_runtime_opts){ .backend = RK_BACKEND_SIMD, .cpus = other_cpus() });
}

struct ends open_ends(const struct rig *rig, rk_actor *first, rk_actor *last)
{
    struct ends ends = { 0 };
    rk_sender_opts sending = { sizeof sending, .capacity = rig->capacity, .spin_ns = rig->spin_ns };
    rk_receiver_opts receiving = { sizeof receiving, .capacity = rig->capacity,
                                   .spin_ns = rig->spin_ns };
    check_rk(rk_receiver_open(last, &receiving, &ends.receiver));
    check_rk(rk_sender_open(first, &sending, &ends.sender));
    return ends;
}

struct ends add_actor(const struct rig *rig, const char *type, const rk_actor_opts *opts)
{
    rk_actor *actor;
    check_rk(rk_spawn(rig->runtime, type, opts, &actor));
    return open_ends(rig, actor, actor);
}

struct ends open_client(const struct rig *rig, rk_actor *actor)
{
    struct ends ends = { 0 };
    rk_sender_opts sending = { sizeof sending, .capacity = rig->capacity, .spin_ns = rig->spin_ns };
    check_rk(rk_sender_open(actor, &sending, &ends.sender));
    rk_receiver_opts replies = { sizeof replies, .capacity = rig->capacity, .spin_ns = rig->spin_ns,
                                 .replies_to = ends.sender };
    check_rk(rk_receiver_open(actor, &replies, &ends.receiver));
    return ends;
}

static rk_actor *add_stage(const struct rig *rig)
{
    rk_actor *stage;
    check_rk(rk_spawn(rig->runtime, "stage", NULL, &stage));
    return stage;
}

static void add_bystander(const struct rig *rig, rk_actor *stage, enum bystander bystander)
{
    rk_sender *idle; /* rk_close() closes it */
    if (bystander == NOBODY)
        return;
    rk_actor *fed = bystander == IDLE_ACTOR ? add_stage(rig) : stage;
    if (fed != stage)
        check_rk(rk_connect(fed, stage, NULL));
    check_rk(rk_sender_open(fed, NULL, &idle));
}

struct ends add_chain(const struct rig *rig, int stages, enum bystander bystander)
{
    rk_connect_opts opts = { sizeof opts, .capacity = rig->capacity };
    rk_actor *first = add_stage(rig), *last = first;
    for (int at = 1; at < stages; at++) {
        rk_actor *previous = last;
        last = add_stage(rig);
        check_rk(rk_connect(previous, last, &opts));
        add_bystander(rig, last, bystander);
    }
    struct ends ends = open_ends(rig, first, last);
    ends.stages = (uint64_t)stages;
    return ends;
}

void start_rig(const struct rig *rig)
{
    check_rk(rk_start(rig->runtime));
    pin_to_seat(CLIENT_SEAT);
}

void close_rig(const struct rig *rig)
{
    rk_runtime_stats stats = { sizeof stats };
    check_rk(rk_get_runtime_stats(rig->runtime, &stats));
    if (rig->needs_gpu && stats.backend != RK_BACKEND_CUDA)
        fail("%s", stats.fallback);
    check_rk(rk_close(rig->runtime));
}

WIDE_VECTORS static void send_singly(void *context, uint64_t first, size_t count)
{
    rk_sender *sender = ((const struct ends *)context)->sender;
    for (uint64_t number = first; number < first + count; number++) {
        message sent = make_message(number);
        check_rk(rk_send(sender, 0, &sent, sizeof sent, RK_FOREVER));
    }
}

WIDE_VECTORS static void receive_singly(void *context, uint64_t first, size_t count)
{
    const struct ends ends = *(const struct ends *)context;
    for (uint64_t number = first; number < first + count; number++) {
        message reply;
        check_rk(rk_recv(ends.receiver, &reply, sizeof reply, NULL, RK_FOREVER));
        check_reply(&reply, number + ends.stages);
    }
}

WIDE_VECTORS static void send_burst(void *context, uint64_t first, size_t count)
{
    rk_sender *sender = ((const struct ends *)context)->sender;
    for (size_t lent; count; count -= lent, first += lent) {
        void *room;
        check_rk(rk_reserve(sender, count, &room, &lent, RK_FOREVER));
        for (size_t at = 0, end = lent; at < end; at++)
            ((message *)room)[at] = make_message(first + at);
        check_rk(rk_commit(sender, lent, NULL, NULL));
    }
}

WIDE_VECTORS static void send_keyed_burst(void *context, uint64_t first, size_t count)
{
    rk_sender *sender = ((const struct ends *)context)->sender;
    uint64_t keys[GPU_BURST];
    for (size_t lent; count; count -= lent, first += lent) {
        void *room;
        check_rk(rk_reserve(sender, count, &room, &lent, RK_FOREVER));
        for (size_t at = 0, end = lent; at < end; at++)
            ((message *)room)[at] = make_message(keys[at] = first + at);
        check_rk(rk_commit(sender, lent, keys, NULL));
    }
}

WIDE_VECTORS static void receive_burst(void *context, uint64_t first, size_t count)
{
    const struct ends ends = *(const struct ends *)context;
    for (rk_burst burst; count; count -= burst.count, first += burst.count) {
        check_rk(rk_peek(ends.receiver, count, &burst, RK_FOREVER));
        for (size_t at = 0; at < burst.count; at++)
            check_reply((const message *)burst.messages + at, first + at + ends.stages);
        check_rk(rk_release(ends.receiver, burst.count));
    }
}

void trip_through_rk(void *context, uint64_t number)
{
    const struct ends *ends = context;
    message sent = make_message(number), reply;
    check_rk(rk_send(ends->sender, 0, &sent, sizeof sent, RK_FOREVER));
    check_rk(rk_recv(ends->receiver, &reply, sizeof reply, NULL, RK_FOREVER));
    check_reply(&reply, number + ends->stages);
}

struct flow flow_singly(struct ends *ends, size_t window)
{
    return (struct flow){ send_singly, receive_singly, ends, BURST, window };
}

struct flow flow_with_keys(struct ends *ends, size_t burst, size_t window)
{
    return (struct flow){ send_keyed_burst, receive_burst, ends, burst, window };
}

struct flow flow_in_bursts(struct ends *ends, size_t burst, size_t window)
{
    return (struct flow){ send_burst, receive_burst, ends, burst, window };
}
