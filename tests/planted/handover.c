/* planted-handover WAY passes plain data between two threads, ordered by one pair of the ring's or
 * the waiter's operations and by nothing else. Weaken either, and ThreadSanitizer reports a race
 * whatever the schedule. Without arguments it lists the ways. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "ring/handover.h"
#include "verdict.h"

enum { CAPACITY = 3, MESSAGES = 20, MARKER = 1000 };

static struct rk_ring ring;
static struct rk_route route;
static struct rk_input input;
static struct rk_waiter parent, child;
static uint64_t beside[MESSAGES]; /* stands for a buffer that a program shares with a handler */

static void expect(uint64_t got, uint64_t wanted)
{
    if (got == wanted)
        return;
    fputs("a word is not the one expected\n", stderr);
    _Exit(VERDICT_WRONG);
}

static uint64_t *slot_at(uint64_t position)
{
    return (uint64_t *)rk_payload(&ring.host, position);
}

static void send(uint64_t number)
{
    *slot_at(route.tail) = beside[number] = MARKER + number;
    rk_ring_append(&route, (rk_envelope){ .length = sizeof number }, NULL);
    rk_ring_publish(&route, 1);
}

static void *send_by_room(void *unused)
{
    for (uint64_t number = 0; number < MESSAGES; number++) {
        while (!rk_ring_room(&route, 1))
            sched_yield();
        send(number);
    }
    return unused;
}

/* Nobody sleeps here. */
int rk_impl_cursor_wake(rk_impl_cursor *cursor)
{
    (void)cursor;
    _Exit(VERDICT_WRONG);
}

static void *send_by_cursor(void *unused)
{
    rk_impl_cursor cursor = { .published = ring.host.doorbell, .sleeper = &(uint32_t){ 0 } };
    for (uint64_t number = 0; number < MESSAGES; number++) {
        while (!rk_ring_room(&route, 1))
            sched_yield();
        *slot_at(route.tail) = beside[number] = MARKER + number;
        rk_impl_cursor_pass(&cursor, &route.tail, route.tail);
    }
    return unused;
}

static void *send_by_consumed(void *unused)
{
    for (uint64_t number = 0; number < MESSAGES; number++) {
        while (!rk_room(&route.ring, route.tail, rk_ring_consumed(&ring)))
            sched_yield();
        send(number);
    }
    return unused;
}

static bool by_stamp(void)
{
    return rk_ring_front(&input);
}

static bool by_visible(void)
{
    return rk_ring_visible(&input);
}

static bool by_index(void)
{
    return rk_records_between(input.next, rk_ring_index(&ring));
}

/* As rk_poll() does on the GPU. */
static bool by_copy(void)
{
    uint64_t word = rk_load_acquire(input.ring.doorbell + RK_DOORBELL_HEADER);
    return rk_doorbell_word_is_of(word, input.next);
}

/* The kernel's word says nothing here, and a checkpoint frees the slots. */
static void give_back_by_checkpoint(void)
{
    rk_store_relaxed(input.ring.consumed, input.next);
    rk_ring_release_slots(&ring, input.next);
}

static void receive(bool (*has_arrived)(void))
{
    for (uint64_t number = 0; number < MESSAGES; number++) {
        while (!has_arrived())
            sched_yield();
        expect(*slot_at(input.next++), MARKER + number);
        expect(beside[number], MARKER + number);
        if (ring.shape.retaining_slots)
            give_back_by_checkpoint();
        else
            rk_ring_give_back(&input);
    }
}

static void *wake_child(void *unused)
{
    beside[0] = MARKER;
    rk_waiter_wake(&child);
    return unused;
}

static void await_wake(struct rk_waiter *waiter)
{
    while (!rk_waiter_was_woken(waiter))
        sched_yield();
    rk_waiter_reset(waiter);
}

static void await_child(void)
{
    await_wake(&child);
}

static void await_parent(void)
{
    await_wake(&parent);
}

static void await_list(void)
{
    while (!rk_waiter_take_woken(&parent))
        sched_yield();
}

static void *arm_notifier(void *unused)
{
    beside[0] = MARKER;
    rk_ring_arm(&ring.host, RK_RING_FILLED, RK_FIRST_POSITION);
    return unused;
}

static void fire_once_armed(void)
{
    while (!rk_load_relaxed(&rk_ring_notifier(&ring.host, RK_RING_FILLED)->state))
        sched_yield();
    rk_ring_notify(&ring.host, RK_RING_FILLED);
}

static void watch_until_armed(void)
{
    while (!rk_ring_watch(&ring.host, RK_RING_FILLED, rk_load_relaxed(ring.host.doorbell)))
        sched_yield();
}

static void *replace_ring(void *unused)
{
    struct rk_ring made = { .shape = ring.shape, .host = ring.host };
    beside[0] = MARKER;
    rk_ring_replace(&ring, &made);
    return unused;
}

static void await_replacement(void)
{
    while (rk_ring_state(&input.ring) != RK_RING_REPLACED)
        sched_yield();
}

/* A kernel's copy is torn for too short a time to be met by chance, so here it stays so. */
static void refuse_torn_copies(void)
{
    uint32_t data[RK_INLINE_MOST_WORDS];
    for (int late = RK_DOORBELL_HEADER; late <= RK_DOORBELL_WORDS; late++) {
        for (int word = RK_DOORBELL_HEADER; word < RK_DOORBELL_WORDS; word++)
            ring.host.doorbell[word] = rk_doorbell_word(input.next - (word == late), 1);
        expect(rk_ring_read_inline(&input, data), late == RK_DOORBELL_WORDS);
    }
    await_child();
}

static const struct way {
    const char *name;
    void *(*give)(void *);
    bool (*has_arrived)(void); /* messages go through the ring */
    void (*await)(void);       /* or else one word goes past it */
    struct rk_ring_shape shape;
    bool by_kernel; /* which has a word of its own for credits */
} ways[] = {
    { "stamp", send_by_room, by_stamp, .shape = { RK_RING_ON_HOST, CAPACITY } },
    { "visible", send_by_room, by_visible, .shape = { RK_RING_FROM_DEVICE, CAPACITY } },
    { "positions", send_by_consumed, by_index, .shape = { RK_RING_ON_HOST, CAPACITY } },
    { "cursor", send_by_cursor, by_index, .shape = { RK_RING_ON_HOST, CAPACITY } },
    /* One at a time, as the next message replaces the copy. */
    { "copy", send_by_room, by_copy, .shape = { RK_RING_TO_DEVICE, 1, .has_inline_record = true } },
    { "kernel", send_by_room, by_stamp, .shape = { RK_RING_TO_DEVICE, CAPACITY },
      .by_kernel = true },
    { "retained", send_by_room, by_stamp,
      .shape = { RK_RING_TO_DEVICE, CAPACITY, .retaining_slots = CAPACITY + 1 },
      .by_kernel = true },
    { "replaced", replace_ring, .await = await_replacement },
    { "child", wake_child, .await = await_child },
    { "parent", wake_child, .await = await_parent },
    { "list", wake_child, .await = await_list },
    { "fire", arm_notifier, .await = fire_once_armed },
    { "watch", arm_notifier, .await = watch_until_armed },
    { "torn", wake_child, .await = refuse_torn_copies },
};

static int hand_over(const struct way *way)
{
    struct rk_ring_shape shape = way->shape;
    shape.stride = sizeof(uint64_t);
    size_t bytes = rk_ring_bytes(shape);
    void *memory = aligned_alloc(RK_PART_ALIGNMENT, bytes);
    if (!memory)
        return VERDICT_NOT_RUN;
    ring.shared = (struct rk_memory){ memset(memory, 0, bytes), memory, bytes };
    rk_ring_lay_out(&ring, shape);
    route = (struct rk_route){ ring.host, RK_FIRST_POSITION, RK_FIRST_POSITION };
    input = (struct rk_input){ ring.host, .next = RK_FIRST_POSITION, .index = RK_FIRST_POSITION,
                               .run_end = RK_FIRST_POSITION };
    if (way->by_kernel) {
        rk_ring_hand_to(&ring, true, RK_FIRST_POSITION);
        input.ring = rk_ring_device_view(&ring, false);
    }
    rk_waiter_init(&parent, NULL);
    rk_waiter_init(&child, &parent);
    ring.targets[RK_RING_FILLED].sleeper = &parent;

    pthread_t giver;
    if (pthread_create(&giver, NULL, way->give, NULL))
        return VERDICT_NOT_RUN;
    if (way->has_arrived) {
        receive(way->has_arrived);
    } else {
        way->await();
        expect(beside[0], MARKER);
    }
    return pthread_join(giver, NULL) ? VERDICT_NOT_RUN : 0;
}

int main(int argc, char **argv)
{
    for (const struct way *way = ways; way < ways + sizeof ways / sizeof *ways; way++)
        if (argc == 1)
            puts(way->name);
        else if (strcmp(way->name, argv[1]) == 0)
            return hand_over(way);
    return argc == 1 ? 0 : VERDICT_NOT_RUN;
}
