/* Other blocks fetch and write a team's large messages while its handler runs. */
#include "paths.h"

extern const rk_module large_actors;

TestSuite(movers, .init = require_gpu);

enum { MOST_SENDERS = 2, MOVERS = 8, AHEAD = 3 };

/* Long ones in a row, so that a fetch runs ahead; and short ones between, which it must not take.
 */
static const size_t mixed_lengths[] = {
    ODD_LARGE, ODD_LARGE, 40001, ODD_LARGE, 8192, 8191, 0, ODD_LARGE, SILENT_LENGTH, 9000, 20, 65521
};

/* Sender s has the key s. */
struct large_flow {
    const char *type;
    size_t size;
    int stages, senders;
    uint64_t capacity;
    size_t (*length_of)(uint64_t n);
    rk_runtime_opts opts;

    rk_runtime *runtime;
    rk_actor *last;
    rk_sender *sender[MOST_SENDERS];
    rk_receiver *receiver;
    uint64_t sent, checked[MOST_SENDERS], passed[MOST_SENDERS];
};

static size_t mixed_length(uint64_t n)
{
    return mixed_lengths[(n + test_seed()) % COUNT_OF(mixed_lengths)];
}

static size_t length_in(const struct large_flow *flow, uint64_t n)
{
    const size_t length = flow->length_of ? flow->length_of(n) : mixed_length(n);
    return length < flow->size ? length : flow->size;
}

static void open_large_flow(struct large_flow *flow)
{
    flow->runtime = open_runtime(&large_actors, &flow->opts);
    flow->last = spawn_actor(flow->runtime, flow->type, ACTOR(.keys = MOST_SENDERS));
    for (int at = 0; at < flow->senders; at++)
        flow->sender[at] = open_sender(flow->last, SENDER(.capacity = flow->capacity));
    for (int stage = 1; stage < flow->stages; stage++) {
        rk_actor *from = flow->last;
        flow->last = spawn_actor(flow->runtime, flow->type, ACTOR(.keys = MOST_SENDERS));
        MUST(rk_connect(from, flow->last, NULL));
    }
    flow->receiver = open_receiver(flow->last, RECEIVER(.capacity = flow->capacity));
    MUST(rk_start(flow->runtime));
}

/* Returns whether the message will have an output. */
static bool send_next(struct large_flow *flow)
{
    static uint8_t bytes[ODD_LARGE];
    const uint64_t n = flow->sent++, key = n % (uint64_t)flow->senders;
    fill_payload(bytes, length_in(flow, n), n);
    MUST(rk_send(flow->sender[key], key, bytes, length_in(flow, n), PATIENCE));
    return length_in(flow, n) != SILENT_LENGTH;
}

/* The first stage has counted all of the key's messages, and the others those that it passed on. */
static void expect_next(struct large_flow *flow)
{
    static uint8_t bytes[ODD_LARGE];
    const rk_info info = receive(flow->receiver, bytes, flow->size);
    cr_assert_lt(info.key, (uint64_t)flow->senders);
    uint64_t n, before;
    do {
        before = flow->checked[info.key]++;
        n = before * (uint64_t)flow->senders + info.key;
    } while (length_in(flow, n) == SILENT_LENGTH);
    const uint64_t shift = before + (uint64_t)(flow->stages - 1) * flow->passed[info.key]++;
    MUST_EQUAL(info.length, length_in(flow, n));
    for (size_t at = 0; at < info.length; at++)
        bytes[at] = (uint8_t)(bytes[at] - shift);
    cr_assert(is_payload(bytes, info.length, n), "message %llu is wrong", (unsigned long long)n);
}

static void stream(struct large_flow *flow, uint64_t count, uint64_t ahead)
{
    uint64_t awaited = 0;
    while (count--)
        for (awaited += send_next(flow); awaited >= ahead; awaited--)
            expect_next(flow);
    while (awaited--)
        expect_next(flow);
}

/* First with messages waiting, and then one at a time. */
static void check_flow(struct large_flow flow, uint32_t blocks)
{
    open_large_flow(&flow);
    stream(&flow, COUNT_OF(mixed_lengths) + 1, AHEAD);
    stream(&flow, COUNT_OF(mixed_lengths), 1);
    if (blocks)
        MUST_EQUAL(blocks_of(flow.runtime), blocks);
    MUST(rk_close(flow.runtime));
}

Test(movers, carry_messages_of_any_length)
{
    check_flow((struct large_flow){ "even_shifter", EVEN_LARGE, 1, 1 }, 1 + MOVERS);
}

Test(movers, carry_messages_from_slots_that_are_not_aligned)
{
    check_flow((struct large_flow){ "odd_shifter", ODD_LARGE, 1, 1 }, 1 + MOVERS);
}

Test(movers, follow_the_team_from_one_sender_to_another)
{
    check_flow((struct large_flow){ "odd_shifter", ODD_LARGE, 1, 2 }, 1 + MOVERS);
}

Test(movers, carry_messages_between_two_teams)
{
    check_flow((struct large_flow){ "odd_shifter", ODD_LARGE, 2, 1 }, 0);
}

Test(movers, are_done_without_where_the_gpu_has_no_block_to_spare)
{
    require_simulator();
    setenv("GPUSIM_SMS", "2", 1);
    check_flow((struct large_flow){ "odd_shifter", ODD_LARGE, 1, 1 }, 1);
}

enum { CROWD = 100 };

static size_t one_long_in_a_crowd(uint64_t n)
{
    return n % CROWD ? 8 : EVEN_LARGE;
}

/* The short ones are finished long before the writers, and they are more than there are notes. */
Test(movers, may_be_overtaken_by_many_short_messages)
{
    struct large_flow flow = { "even_shifter", EVEN_LARGE, 1, 1, 4 * CROWD, one_long_in_a_crowd };
    open_large_flow(&flow);
    MUST(rk_pause(flow.last));
    for (int n = 0; n < CROWD; n++)
        send_next(&flow);
    MUST(rk_resume(flow.last));
    for (int n = 0; n < CROWD; n++)
        expect_next(&flow);
    expect_counts(flow.last, CROWD, 0, 0);
    MUST(rk_close(flow.runtime));
}

static void let_the_gpu_be_lost(void *context, rk_log_level level, const char *message)
{
    (void)context, (void)level, (void)message;
}

Test(movers, lose_nothing_with_the_gpu)
{
    require_simulator();
    uint64_t random = test_seed();
    struct large_flow flow = { "odd_shifter", ODD_LARGE, 2, 1, .opts.log = let_the_gpu_be_lost };
    open_large_flow(&flow);
    stream(&flow, 2, AHEAD);
    SIMULATOR(gpusim_arm_fault)(GPUSIM_ECC, random_below(&random, 100000));
    while (runtime_stats(flow.runtime).state != RK_DEGRADED) {
        cr_assert_lt(flow.sent, 200);
        stream(&flow, 5, AHEAD);
    }
    stream(&flow, 5, AHEAD);
    MUST(rk_close(flow.runtime));
}
