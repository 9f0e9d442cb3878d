/* The GPU is lost around what a shard keeps beside its rings: a table that grows or evicts, and
 * outputs that wait for a first reader. */
#include "line.h"

enum { FIRST_KEYS = 1024 };

/* Each of these keys gets a note, which must be its `count`th. */
static void count_keys(struct line *line, uint64_t first, uint64_t end, uint64_t count)
{
    for (uint64_t key = first; key < end; key++)
        MUST(rk_send(line->sender, key, &(note){ key }, sizeof(note), PATIENCE));
    for (uint64_t key = first; key < end; key++) {
        note got;
        MUST_EQUAL(receive(line->receiver, &got, sizeof got).key, key);
        MUST_EQUAL(got.count, count);
    }
}

static struct line open_roomy(rk_actor_opts actor)
{
    require_simulator();
    return open_line(&(struct line_opts){
        .runtime.residency = RK_RESIDENT, .actor = actor, .capacity = UINT64_C(4) * FIRST_KEYS });
}

Test(tables, keep_what_changed_before_and_after_they_grew)
{
    struct line line = open_roomy((rk_actor_opts){ 0 });
    count_keys(&line, 0, FIRST_KEYS + 100, 1);
    count_keys(&line, FIRST_KEYS - 100, FIRST_KEYS + 100, 2);
    MUST(rk_drain(line.actors[0], PATIENCE)); /* a checkpoint of the larger table */
    count_keys(&line, FIRST_KEYS - 100, FIRST_KEYS + 100, 3);
    strike(GPUSIM_ECC);
    await_loss(line.runtime);
    count_keys(&line, 0, FIRST_KEYS - 100, 2);
    count_keys(&line, FIRST_KEYS - 100, FIRST_KEYS + 100, 4);
    count_keys(&line, FIRST_KEYS + 100, UINT64_C(3) * FIRST_KEYS, 1);
    MUST(rk_close(line.runtime));
}

Test(tables, grow_on_workers_if_the_gpu_is_lost_before_they_have)
{
    struct line line = open_roomy((rk_actor_opts){ 0 });
    count_keys(&line, 0, FIRST_KEYS, 1);
    SIMULATOR(gpusim_arm_fault)(GPUSIM_ILLEGAL, random_below(&(uint64_t){ test_seed() }, 3000));
    count_keys(&line, FIRST_KEYS, FIRST_KEYS + 200, 1);
    await_loss(line.runtime);
    count_keys(&line, 0, FIRST_KEYS + 200, 2);
    MUST(rk_close(line.runtime));
}

Test(tables, evict_on_workers_the_keys_that_were_idle_on_the_gpu)
{
    struct line line = open_roomy((rk_actor_opts){ .keys = 8, .when_full = RK_TABLE_EVICT });
    count_keys(&line, 0, 8, 1);
    count_keys(&line, 0, 2, 2);
    MUST(rk_drain(line.actors[0], PATIENCE));
    count_keys(&line, 2, 4, 2);
    count_keys(&line, 10, 12, 1);
    strike(GPUSIM_ECC);
    await_loss(line.runtime);
    count_keys(&line, 12, 14, 1);
    count_keys(&line, 0, 4, 3);
    count_keys(&line, 10, 14, 2);
    MUST(rk_close(line.runtime));
}

static struct line open_unread(rk_recovery recovery)
{
    const rk_runtime_opts opts = { .residency = RK_RESIDENT,
                                   .recovery = recovery,
                                   .checkpoint_ns = NEVER };
    struct line line = { open_runtime(&failover_actors, &opts), .stages = 1 };
    line.actors[0] = spawn_actor(line.runtime, "fold", NULL);
    line.sender = open_sender(line.actors[0], NULL);
    MUST(rk_start(line.runtime));
    return line;
}

/* One kernel handles 30 notes and exits. The next is lost after 30 more. */
static void lose_gpu_after_notes(struct line *line)
{
    send_notes(line, 30);
    MUST(rk_drain(line->actors[0], PATIENCE));
    send_notes(line, 30);
    WAIT_UNTIL(actor_stats(line->actors[0]).block.messages_processed == line->sent);
    strike(GPUSIM_ILLEGAL);
    await_loss(line->runtime);
}

Test(tables, a_first_reader_gets_each_output_of_a_lost_gpu_once)
{
    require_simulator();
    struct line line = open_unread(RK_RECOVERY_FAILOVER);
    lose_gpu_after_notes(&line);
    send_notes(&line, 30);
    line.receiver = open_receiver(line.actors[0], NULL);
    close_line(&line);
}

Test(tables, without_failover_a_first_reader_is_told_of_the_outputs_of_a_lost_gpu)
{
    require_simulator();
    struct line line = open_unread(RK_RECOVERY_FRESH);
    lose_gpu_after_notes(&line);
    line.receiver = open_receiver(line.actors[0], NULL);
    expect_notes(&line, 30);
    MUST_FAIL(rk_drain(line.actors[0], PATIENCE), -ENOMSG, "30 outputs came too early");
    MUST(rk_close(line.runtime));
}

/* The kernel never gets as far as the poison, but workers would. */
Test(tables, poison_behind_a_full_one_is_found)
{
    struct line line = open_roomy((rk_actor_opts){ 0 });
    MUST(rk_pause(line.actors[0]));
    for (uint64_t key = 0; key <= FIRST_KEYS + 10; key++)
        MUST(rk_send(line.sender, key,
                     &(note){ key, .deed = key < FIRST_KEYS + 10 ? COUNT : CRASH }, sizeof(note),
                     PATIENCE));
    strike(GPUSIM_ILLEGAL);
    MUST(rk_resume(line.actors[0]));
    WAIT_UNTIL(actor_stats(line.actors[0]).state == RK_ACTOR_FAILED);
    MUST_EQUAL(actor_stats(line.actors[0]).block.messages_processed, FIRST_KEYS + 10);
    MUST_FAIL(rk_close(line.runtime), -EIO, "key 1034");
}
