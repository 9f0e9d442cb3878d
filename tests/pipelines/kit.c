#include "kit.h"

bool is_on_gpu(void)
{
    return backend_under_test() == RK_BACKEND_CUDA;
}

rk_backend placed(unsigned placement, int stage)
{
    return placement >> stage & 1 ? RK_BACKEND_SIMD : RK_BACKEND_AUTO;
}

rk_actor *spawn_affine(rk_runtime *runtime, uint64_t slope, uint64_t offset,
                       const rk_actor_opts *opts)
{
    rk_actor_opts all = opts ? *opts : (rk_actor_opts){ 0 };
    line params = { slope, offset };
    all.params = &params;
    all.params_size = sizeof params;
    return spawn_actor(runtime, "affine", &all);
}

void send_number(rk_sender *sender, uint64_t key, uint64_t value)
{
    MUST(rk_send(sender, key, &value, sizeof value, PATIENCE));
}

void send_labelled(rk_sender *sender, rk_send_opts opts, uint64_t value)
{
    opts.size = sizeof opts;
    MUST(rk_send_with(sender, &opts, &value, sizeof value, PATIENCE));
}

void send_numbers(rk_sender *sender, uint64_t first, uint64_t count, uint64_t keys)
{
    for (uint64_t value = first; value < first + count; value++)
        send_number(sender, value % keys, value);
}

rk_info expect_number(rk_receiver *receiver, uint64_t key, uint64_t value)
{
    number got = { 0 };
    rk_info info = receive(receiver, &got, sizeof got);
    if (info.length != sizeof got || info.key != key || got.value != value)
        cr_assert_fail("got %llu with key %llu in %zu bytes, not %llu with key %llu",
                       (unsigned long long)got.value, (unsigned long long)info.key, info.length,
                       (unsigned long long)value, (unsigned long long)key);
    return info;
}

void expect_silence(rk_receiver *receiver)
{
    rk_burst burst;
    MUST_EQUAL(rk_peek(receiver, 1, &burst, A_WHILE), -ETIMEDOUT);
}

void expect_end(rk_receiver *receiver)
{
    rk_burst burst;
    MUST_EQUAL(rk_peek(receiver, 1, &burst, PATIENCE), -ENODATA);
}

void expect_counts(rk_actor *actor, uint64_t processed, uint64_t dropped, uint64_t failed)
{
    drain_despite_failures(actor);
    rk_actor_stats stats = actor_stats(actor);
    MUST_EQUAL(stats.block.messages_processed, processed);
    MUST_EQUAL(stats.block.messages_dropped, dropped);
    MUST_EQUAL(stats.messages_failed, failed);
    MUST_EQUAL(stats.block.input_queue_depth, 0);
    MUST_EQUAL(stats.messages_offered, processed + dropped + failed);
}

int repeats_of(uint64_t value)
{
    return value % FAILS_ONE_IN == FAILS_ONE_IN - 1 ? -EDOM : (int)(value % (MOST_REPEATS + 1));
}

uint64_t fold_in(folded *state, uint64_t value)
{
    state->count++;
    return state->hash = state->hash * FOLD_FACTOR + value;
}

static int send_burst(const struct feeder *feeder, uint64_t first, size_t *count)
{
    enum { LONGEST = 1024 };
    uint64_t keys[LONGEST];
    void *room;
    int status =
        rk_reserve(feeder->sender, *count < LONGEST ? *count : LONGEST, &room, count, PATIENCE);
    for (size_t at = 0; !status && at < *count; at++) {
        ((number *)room)[at].value = first + at;
        keys[at] = (first + at) % feeder->keys;
    }
    return status ? status : rk_commit(feeder->sender, *count, keys, NULL);
}

static void *feed(void *argument)
{
    struct feeder *feeder = argument;
    while (!feeder->status && feeder->sent < feeder->count && !feeder->told_to_stop) {
        uint64_t value = feeder->first + feeder->sent, left = feeder->count - feeder->sent;
        size_t count = !feeder->burst ? 1 : left < feeder->burst ? left : feeder->burst;
        feeder->status = feeder->burst ? send_burst(feeder, value, &count)
                                       : rk_send(feeder->sender, value % feeder->keys, &value,
                                                 sizeof value, PATIENCE);
        feeder->sent += feeder->status ? 0 : count;
    }
    int closed = rk_sender_close(feeder->sender);
    feeder->status = feeder->status ? feeder->status : closed;
    return NULL;
}

void start_feeder(struct feeder *feeder)
{
    MUST_EQUAL(pthread_create(&feeder->thread, NULL, feed, feeder), 0);
}

int join_feeder(struct feeder *feeder)
{
    MUST_EQUAL(pthread_join(feeder->thread, NULL), 0);
    return feeder->status;
}
