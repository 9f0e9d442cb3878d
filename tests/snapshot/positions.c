/* Positions are exact while other threads send and receive. */
#include <pthread.h>

#include "snapshot/kit.h"

TestSuite(positions, .init = enter_scratch_folder, .fini = leave_scratch_folder);

enum { MESSAGES_PER_TICK = 7, LONGEST_BURST = 40, MOST_CUTS = 60 };

static void *send_until_interrupted(void *sender)
{
    uint64_t random = 1, sent = 0, ticks = 0, keys[LONGEST_BURST];
    for (int status = 0; !status;) {
        size_t count = 1;
        void *burst;
        if (random_below(&random, 4)) {
            status = rk_send(sender, sent, &(entry){ sent }, sizeof(entry), PATIENCE);
        } else if (!(status = rk_reserve(sender, LONGEST_BURST, &burst, &count, PATIENCE))) {
            for (size_t at = 0; at < count; at++)
                ((entry *)burst)[at] = (entry){ keys[at] = sent + at };
            status = rk_commit(sender, count, keys, NULL);
        }
        sent += count;
        while (!status && ticks < sent / MESSAGES_PER_TICK)
            status = rk_send_tick(sender, (int64_t)++ticks, PATIENCE);
    }
    return NULL;
}

static void *receive_until_interrupted(void *receiver)
{
    rk_burst burst;
    for (uint64_t random = 2; !rk_peek(receiver, 1 + random_below(&random, 9), &burst, PATIENCE);)
        if (rk_release(receiver, burst.count))
            break;
    return NULL;
}

/* What is left in the snapshot must be the messages that were sent and not received. */
static void check_cut(const rk_snapshot *snapshot, const struct rig_opts *opts)
{
    struct rig rig = open_rig(&ledger_module, "relay", opts);
    MUST(rk_restore(rig.runtime, snapshot));
    rk_position sent = sent_in(snapshot, rig.sender);
    uint64_t received = received_in(snapshot, rig.receiver).messages, left = 0;
    bool ordered = opts->actor.spread == RK_SPREAD_ORDERED;
    uint64_t next_of_shard[3] = { 0 };
    cr_assert(sent.controls <= sent.messages / MESSAGES_PER_TICK &&
              sent.controls + LONGEST_BURST >= sent.messages / MESSAGES_PER_TICK);
    MUST(rk_start(rig.runtime));
    MUST(rk_sender_close(rig.sender));
    entry message;
    for (; !rk_recv(rig.receiver, &message, sizeof message, NULL, PATIENCE); left++) {
        uint64_t *next = &next_of_shard[message.value % 3];
        if (ordered)
            MUST_EQUAL(message.value, received + left);
        else if (*next)
            MUST_EQUAL(message.value, *next);
        *next = message.value + 3;
    }
    MUST_EQUAL(received + left, sent.messages);
    for (int shard = 0; !ordered && shard < 3; shard++)
        cr_assert(!next_of_shard[shard] || next_of_shard[shard] - sent.messages < 3);
    MUST(rk_close(rig.runtime));
}

static void cut_a_busy_stream(uint32_t shards, rk_spread spread)
{
    struct rig_opts opts = { .actor = { .shards = shards, .spread = spread }, .unstarted = true };
    struct rig rig = open_rig(&ledger_module, "relay", &opts);
    rk_snapshot *cuts[MOST_CUTS];
    size_t count = backend_under_test() == RK_BACKEND_CUDA ? 4 : MOST_CUTS;
    pthread_t sending, receiving;
    MUST(rk_start(rig.runtime));
    MUST(pthread_create(&sending, NULL, send_until_interrupted, rig.sender));
    MUST(pthread_create(&receiving, NULL, receive_until_interrupted, rig.receiver));
    WAIT_UNTIL(actor_stats(rig.actor).block.messages_processed > 40);
    for (size_t at = 0; at < count; at++)
        MUST(rk_snapshot_take(rig.runtime, &cuts[at]));
    rk_interrupt(rig.runtime);
    MUST(pthread_join(sending, NULL) || pthread_join(receiving, NULL));
    MUST(rk_stop(rig.actor));
    MUST(rk_close(rig.runtime));
    opts.actor.backend = RK_BACKEND_SIMD;
    for (size_t at = 0; at < count; at++) {
        check_cut(cuts[at], &opts);
        rk_snapshot_free(cuts[at]);
    }
}

Test(positions, of_one_shard)
{
    cut_a_busy_stream(1, RK_SPREAD_ORDERED);
}

Test(positions, of_ordered_shards)
{
    cut_a_busy_stream(3, RK_SPREAD_ORDERED);
}

Test(positions, of_shards_by_key)
{
    cut_a_busy_stream(3, RK_SPREAD_MODULO);
}
