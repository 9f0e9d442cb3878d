/* Positions are exact while other threads send and receive. */
#include <pthread.h>

#include "endpoint/sender.h"
#include "persist/snapshot/image.h"
#include "snapshot/kit.h"

TestSuite(positions, .init = enter_scratch_folder, .fini = leave_scratch_folder);

enum {
    MESSAGES_PER_TICK = 7,
    LONGEST_BURST = 40,
    CUTS_ON_SIMD = 150,
    CUTS_ON_GPU = 4,
    MESSAGES_AFTER = 100
};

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

/* Without a restore: the newest queued message is the last that the position counts, and no shard
 * lacks a message or a tick that another has. */
static void check_queues(const rk_snapshot *snapshot, const struct rig *rig)
{
    rk_position sent = sent_in(snapshot, rig->sender);
    uint64_t queued = 0;
    for (const struct rk_saved_link *link = snapshot->links;
         link < snapshot->links + snapshot->link_count; link++)
        for (uint32_t at = 0; at < link->producers * link->consumers; at++) {
            struct rk_reader in = link->rings[at].records;
            uint64_t last_tick = 0;
            for (uint32_t left = link->rings[at].count; left; left--) {
                struct rk_saved_record record = rk_image_get_record(&in);
                /* An ordered shard whose turn it is not gets a notice in place of a tick. */
                if (record.kind == RK_SAVED_TICK || record.kind == RK_SAVED_NOTICE)
                    last_tick = record.key;
                queued += record.kind == RK_SAVED_MESSAGE;
                if (record.kind == RK_SAVED_MESSAGE && record.key >= sent.messages)
                    cr_assert_fail("an earlier message is missing");
            }
            if (last_tick)
                MUST_EQUAL(last_tick, sent.controls);
        }
    MUST_EQUAL(received_in(snapshot, rig->receiver).messages + queued, sent.messages);
}

/* What is left in the snapshot must be the messages that were sent and not received, and later
 * ones must follow them in order. */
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
    const uint64_t end = sent.messages + MESSAGES_AFTER;
    for (; received + left < end; left++) {
        entry message = { sent.messages };
        while (sent.messages < end &&
               !rk_send(rig.sender, message.value, &message, sizeof message, 0))
            message.value = ++sent.messages;
        receive(rig.receiver, &message, sizeof message);
        uint64_t *next = &next_of_shard[message.value % 3];
        if (ordered)
            MUST_EQUAL(message.value, received + left);
        else if (*next)
            MUST_EQUAL(message.value, *next);
        *next = message.value + 3;
    }
    for (int shard = 0; !ordered && shard < 3; shard++)
        cr_assert_lt(next_of_shard[shard] - end, 3);
    finish_rig(&rig);
}

static void cut_a_busy_stream(uint32_t shards, rk_spread spread)
{
    struct rig_opts opts = { .actor = { .shards = shards, .spread = spread },
                             .sender.capacity = 200,
                             .receiver.capacity = 200,
                             .unstarted = true };
    struct rig rig = open_rig(&ledger_module, "relay", &opts);
    rk_snapshot *kept[2] = { 0 };
    size_t count = is_on_device() ? CUTS_ON_GPU : CUTS_ON_SIMD;
    pthread_t sending, receiving;
    MUST(rk_start(rig.runtime));
    MUST(pthread_create(&sending, NULL, send_until_interrupted, rig.sender));
    MUST(pthread_create(&receiving, NULL, receive_until_interrupted, rig.receiver));
    WAIT_UNTIL(actor_stats(rig.actor).block.messages_processed > 40);
    for (size_t at = 0; at < count; at++) {
        rk_snapshot **cut = &kept[2 * at / count];
        rk_snapshot_free(*cut);
        MUST(rk_snapshot_take(rig.runtime, cut));
        check_queues(*cut, &rig);
    }
    rk_interrupt(rig.runtime);
    MUST(pthread_join(sending, NULL) || pthread_join(receiving, NULL));
    MUST(rk_stop(rig.actor));
    MUST(rk_close(rig.runtime));
    opts.actor.backend = RK_BACKEND_SIMD;
    for (size_t at = 0; at < COUNT_OF(kept); at++) {
        check_cut(kept[at], &opts);
        rk_snapshot_free(kept[at]);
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

Test(positions, are_not_read_while_a_sender_is_between_its_shards)
{
    struct rig_opts opts = { .runtime = { .deadline_ns = 300 * MILLISECOND },
                             .actor = { .shards = 2 },
                             .unstarted = true };
    if (is_on_device())
        cr_skip_test("the deadline is too short for the simulated GPU");
    struct rig rig = open_rig(&ledger_module, "relay", &opts);
    rk_snapshot *snapshot;
    rk_handle_begin_step(&rig.sender->handle);
    MUST_FAIL(rk_snapshot_take(rig.runtime, &snapshot), -ETIMEDOUT, "middle of a send");
    rk_handle_end_step(&rig.sender->handle);
    MUST(rk_close(rig.runtime));
}
