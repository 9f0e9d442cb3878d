/* What being able to fail over costs on the bus, as the simulated GPU counts it. Its slowness
 * would make the timer of checkpoints fire far too often, so that is off unless it is the point. */
#include "device/wire.h"
#include "line.h"

static struct rig open_sum(const char *type, rk_recovery recovery, uint64_t keys,
                           int64_t checkpoint_ns)
{
    require_simulator();
    return open_rig(&failover_actors, type,
                    &(struct rig_opts){ .runtime = { .recovery = recovery,
                                                     .checkpoint_ns = checkpoint_ns,
                                                     .silence_ns = RK_FOREVER,
                                                     .lease_ns = NEVER,
                                                     .idle_ns = NEVER },
                                        .actor.keys = keys });
}

/* Adds 1 to each of `keys` in turn, in bursts. Their sums were `before` at first. */
static void add_ones(const struct rig *rig, uint64_t count, uint64_t keys, uint64_t before)
{
    enum { BURST = 512 };
    uint64_t burst_keys[BURST], sum;
    for (uint64_t done = 0; done < count;) {
        void *room;
        size_t lent;
        MUST(rk_reserve(rig->sender, RK_MIN(BURST, count - done), &room, &lent, PATIENCE));
        for (size_t at = 0; at < lent; at++) {
            ((uint64_t *)room)[at] = 1;
            burst_keys[at] = (done + at) % keys;
        }
        MUST(rk_commit(rig->sender, lent, burst_keys, NULL));
        for (; lent; lent--, done++) {
            receive(rig->receiver, &sum, sizeof sum);
            MUST_EQUAL(sum, before + done / keys + 1);
        }
    }
}

/* Reads are left out, as they are mostly idle polls. A drain ends with a checkpoint. */
struct effort {
    uint64_t bytes_written, instructions;
};

static struct effort effort_of(const struct rig *rig, uint64_t count, uint64_t keys,
                               uint64_t before)
{
    MUST(rk_drain(rig->actor, PATIENCE));
    SIMULATOR(gpusim_arm_fault)(GPUSIM_NO_FAULT, 0); /* starts the count of busy instructions */
    struct gpusim_totals began = simulator_totals();
    add_ones(rig, count, keys, before);
    MUST(rk_drain(rig->actor, PATIENCE));
    struct gpusim_totals ended = simulator_totals();
    MUST(rk_close(rig->runtime));
    return (struct effort){ ended.bytes_written - began.bytes_written,
                            ended.busy_instructions - began.busy_instructions };
}

Test(costs, of_a_keyed_sum_rise_by_under_15_percent)
{
    enum { SUM_KEYS = 1000, MESSAGES = 33000 };
    const uint64_t fewest_bytes_read = MESSAGES * (sizeof(rk_envelope) + sizeof(uint64_t));
    uint64_t traffic[2];
    for (rk_recovery recovery = RK_RECOVERY_FAILOVER; recovery <= RK_RECOVERY_STOP; recovery++) {
        struct rig rig = open_sum("sum", recovery, SUM_KEYS, NEVER);
        traffic[recovery] =
            fewest_bytes_read + effort_of(&rig, MESSAGES, SUM_KEYS, 0).bytes_written;
    }
    double rise = (double)traffic[RK_RECOVERY_FAILOVER] / (double)traffic[RK_RECOVERY_STOP] - 1;
    cr_log_info("failover adds %.1f%%", 100 * rise);
    cr_assert(rise > 0 && rise < 0.15, "failover adds %.1f%%", 100 * rise);
}

/* Changes some keys of a full table. */
static struct effort effort_of_change(rk_recovery recovery, uint64_t keys, uint64_t changed,
                                      int64_t checkpoint_ns)
{
    struct rig rig = open_sum("bulky_sum", recovery, keys, checkpoint_ns);
    uint64_t *all = calloc(keys, sizeof *all);
    ledger *states = calloc(keys, sizeof *states);
    cr_assert(all && states);
    for (uint64_t key = 0; key < keys; key++)
        all[key] = key, states[key].sum = 5;
    MUST(rk_import_state(rig.actor, all, states, sizeof *states, keys));
    free(all);
    free(states);
    add_ones(&rig, changed, changed, 5);
    return effort_of(&rig, changed, changed, 6);
}

Test(costs, follow_what_changed_and_not_the_size_of_the_table)
{
    enum { FEW = 64, MANY = 256, LARGE_TABLE = 1 << 15 };
    struct effort small = effort_of_change(RK_RECOVERY_FAILOVER, MANY, FEW, NEVER);
    struct effort large = effort_of_change(RK_RECOVERY_FAILOVER, LARGE_TABLE, FEW, NEVER);
    struct effort more = effort_of_change(RK_RECOVERY_FAILOVER, MANY, MANY, NEVER);
    cr_log_info("bytes %d, %d and %d; instructions %d, %d and %d", (int)small.bytes_written,
                (int)large.bytes_written, (int)more.bytes_written, (int)small.instructions,
                (int)large.instructions, (int)more.instructions);
    cr_assert_lt(large.bytes_written, 2 * small.bytes_written);
    cr_assert_lt(large.instructions, 2 * small.instructions);
    cr_assert_gt(more.bytes_written, 2 * small.bytes_written);
}

Test(costs, include_no_checkpoint_without_failover)
{
    enum { CHANGED = 256, STATE_BYTES = CHANGED * sizeof(ledger) };
    for (rk_recovery recovery = RK_RECOVERY_FAILOVER; recovery <= RK_RECOVERY_FRESH; recovery++) {
        uint64_t bytes = effort_of_change(recovery, CHANGED, CHANGED, MILLISECOND).bytes_written;
        cr_assert(recovery == RK_RECOVERY_FAILOVER ? bytes > STATE_BYTES : bytes < STATE_BYTES / 4,
                  "recovery %d writes %d bytes", (int)recovery, (int)bytes);
    }
}

/* What follows a reply, such as credits and telemetry, must not run into the next trace. */
static void await_quiet(const struct line *line)
{
    WAIT_UNTIL(actor_stats(line->actors[line->stages - 1]).block.messages_processed == line->sent);
    uint64_t began = simulator_totals().host_reads;
    WAIT_UNTIL(simulator_totals().host_reads > began + 200);
}

/* The cost up to the store of the reply's hash, which only the last stage makes. */
static struct gpusim_cost trace_note(struct line *line)
{
    struct line model = *line;
    struct gpusim_path path;
    uint32_t marker = (uint32_t)work_out(&model, line->stages).hash;
    SIMULATOR(gpusim_pause)();
    SIMULATOR(gpusim_trace_begin)();
    send_notes(line, 1);
    SIMULATOR(gpusim_resume)();
    expect_all(line);
    await_quiet(line);
    cr_assert(SIMULATOR(gpusim_trace_path)(marker, &path));
    return path.stored;
}

/* A trace can count too much but never too little, so this is the least of several. */
static struct gpusim_cost cost_of_a_lone_note(rk_recovery recovery, int stages, int sender_count)
{
    enum { WARM_UP = 2, TRACES = 8 };
    require_simulator();
    struct line line = open_line(&(struct line_opts){
        .runtime = { .residency = RK_RESIDENT, .recovery = recovery }, .stages = stages });
    rk_sender *senders[] = { line.sender, open_sender(line.actors[0], NULL) };
    struct gpusim_cost least = { UINT32_MAX, UINT32_MAX };
    echo_notes(&line, KEYS);
    for (int round = 0; round < WARM_UP + TRACES; round++) {
        line.sender = senders[round % sender_count];
        struct gpusim_cost cost = trace_note(&line);
        if (round >= WARM_UP && cost.host_reads <= least.host_reads &&
            cost.system_fences <= least.system_fences)
            least = cost;
    }
    SIMULATOR(gpusim_trace_end)();
    MUST(rk_close(line.runtime));
    return least;
}

static void check_lone_note(int stages, int senders, uint32_t most_reads)
{
    struct gpusim_cost with = cost_of_a_lone_note(RK_RECOVERY_FAILOVER, stages, senders);
    struct gpusim_cost without = cost_of_a_lone_note(RK_RECOVERY_STOP, stages, senders);
    cr_log_info("%u reads with failover, and %u without", with.host_reads, without.host_reads);
    cr_assert_leq(with.host_reads, RK_MIN(without.host_reads, most_reads));
    MUST_EQUAL(with.system_fences, 0);
}

Test(costs, of_a_lone_message_through_a_chain_do_not_rise)
{
    check_lone_note(3, 1, 1);
}

/* Whatever the recovery, a message on another input than the block's last pays one more read. */
Test(costs, of_lone_messages_from_two_senders_in_turn_do_not_rise)
{
    check_lone_note(1, 2, 2);
    check_lone_note(2, 2, 2);
}
