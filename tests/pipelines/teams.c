/* Teams of one block and of several, and what does not fit the GPU. */
#include "kit.h"

enum { KEYS = 2 };

static weights make_weights(uint64_t seed)
{
    weights made = { .threshold = 20000 };
    for (int at = 0; at < FRAME_SAMPLES; at++)
        made.of[at] = 1 + (int32_t)random_below(&seed, 9);
    return made;
}

/* Noise that stays below the threshold, with `spikes` samples above it, the last among them. */
static frame make_frame(uint64_t seed, int length, int spikes)
{
    frame made = { 0 };
    for (int at = 0; at < length; at++)
        made.samples[at] = (int32_t)random_below(&seed, 1000) - 500;
    for (int at = 0; at < spikes && length; at++)
        made.samples[length - 1 - at * (length / spikes)] = 50000 + at;
    return made;
}

/* Returns the number of peaks, of which `peaks` holds up to FRAME_SAMPLES. */
static int survey(const weights *params, int64_t *total, const frame *in, int length, peak *peaks)
{
    int32_t lowest = INT32_MAX, highest = INT32_MIN;
    int count = 0;
    for (int at = 0, mirror = length - 1; at < length; at++, mirror--) {
        int32_t height =
            2 * in->samples[at] * params->of[at] + in->samples[mirror] * params->of[mirror];
        *total += height;
        lowest = height < lowest ? height : lowest;
        highest = height > highest ? height : highest;
        if (height > params->threshold)
            peaks[count++] = (peak){ .index = at, .height = height };
    }
    for (int at = 0; at < count; at++)
        peaks[at] = (peak){ *total, peaks[at].index, peaks[at].height, lowest, highest };
    return count;
}

/* Sends one frame, checks what comes of it, and returns the number of its peaks. */
static int check_frame(struct rig *rig, const weights *params, int64_t *totals, uint64_t key,
                       int length, int spikes)
{
    static peak wanted[FRAME_SAMPLES];
    frame in = make_frame(test_seed() + (uint64_t)length, length, spikes);
    int count = survey(params, &totals[key], &in, length, wanted);
    MUST(rk_send(rig->sender, key, &in, (size_t)length * sizeof(int32_t), PATIENCE));
    for (int at = 0; count <= MOST_PEAKS && at < count; at++) {
        peak got;
        MUST_EQUAL(receive(rig->receiver, &got, sizeof got).key, key);
        MUST_EQUAL(got.index, wanted[at].index);
        MUST_EQUAL(got.height, wanted[at].height);
        MUST_EQUAL(got.total, wanted[at].total);
        MUST_EQUAL(got.lowest, wanted[at].lowest);
        MUST_EQUAL(got.highest, wanted[at].highest);
    }
    return count;
}

/* The lengths leave blocks with nothing to do, with less than a warp, and with several rounds. */
static void check_constructs(const char *type, uint32_t shards)
{
    static const int lengths[] = { FRAME_SAMPLES, 0, 1, 2, 65, 769 };
    weights params = make_weights(test_seed());
    struct rig rig = open_rig(&team_actors, type,
                              &(struct rig_opts){ .actor = { PARAMS(params), .shards = shards,
                                                             .spread = RK_SPREAD_MODULO } });
    int64_t totals[KEYS] = { 0 };
    for (size_t at = 0; at < COUNT_OF(lengths); at++) {
        int count =
            check_frame(&rig, &params, totals, at % KEYS, lengths[at], lengths[at] > 2 ? 9 : 1);
        cr_assert(count <= MOST_PEAKS && (count > 0) == (lengths[at] > 0));
    }
    MUST_EQUAL(finish_rig(&rig).block.messages_processed, COUNT_OF(lengths));
}

Test(teams, of_one_block_match_a_plain_loop_in_every_construct)
{
    check_constructs("survey", 1);
}

Test(teams, of_several_blocks_match_a_plain_loop_in_every_construct)
{
    check_constructs("wide_survey", 1);
}

Test(teams, of_several_blocks_each_have_their_own_barrier_and_scratch)
{
    check_constructs("wide_survey", KEYS);
}

Test(teams, that_emit_too_much_fail_that_message_and_keep_its_state)
{
    weights params = make_weights(test_seed());
    struct rig rig =
        open_rig(&team_actors, "wide_survey",
                 &(struct rig_opts){ .actor = { PARAMS(params), .on_error = RK_ERROR_IGNORE } });
    int64_t total = 0;
    cr_assert_gt(check_frame(&rig, &params, &total, 0, 300, 2 * MOST_PEAKS), MOST_PEAKS);
    cr_assert_gt(check_frame(&rig, &params, &total, 0, 10, 1), 0);
    rk_actor_stats stats = finish_rig(&rig);
    MUST_EQUAL(stats.messages_failed, 1);
    MUST_EQUAL(stats.block.last_error, EOVERFLOW);
}

Test(teams, load_their_weights_again_after_new_params_and_after_leaving_the_gpu)
{
    weights params = make_weights(1);
    struct rig rig =
        open_rig(&team_actors, "wide_survey", &(struct rig_opts){ .actor = { PARAMS(params) } });
    int64_t total = 0;
    check_frame(&rig, &params, &total, 0, FRAME_SAMPLES, 3);
    params = make_weights(2);
    MUST(rk_send_params(rig.sender, &params, sizeof params, PATIENCE));
    check_frame(&rig, &params, &total, 0, FRAME_SAMPLES, 3);
    MUST(rk_gpu_suspend(rig.runtime, PATIENCE));
    MUST(rk_gpu_resume(rig.runtime));
    check_frame(&rig, &params, &total, 0, FRAME_SAMPLES, 3);
    finish_rig(&rig);
}

/* The sentence must give what the actor needs, and then what the device has. */
static void expect_both_numbers(unsigned long needed, unsigned long more_than_there_is)
{
    const char *digits = "0123456789";
    char *rest = strpbrk(rk_last_error(), digits);
    cr_assert(rest, "no numbers in: %s", rk_last_error());
    MUST_EQUAL(strtoul(rest, &rest, 10), needed);
    rest = strpbrk(rest, digits);
    cr_assert(rest, "one number in: %s", rk_last_error());
    unsigned long there_is = strtoul(rest, NULL, 10);
    cr_assert(there_is > 0 && there_is < more_than_there_is, "%s", rk_last_error());
}

static void check_misfit(const char *type, uint32_t shards, unsigned long needed)
{
    rk_runtime *runtime = open_runtime(&team_actors, NULL);
    rk_actor_opts opts = { .size = sizeof opts, .name = "giant", .shards = shards };
    rk_actor *actor;
    if (is_on_gpu()) {
        MUST_FAIL(rk_spawn(runtime, type, &opts, &actor), -E2BIG, "'giant'");
        expect_both_numbers(needed, needed * shards);
        spawn_actor(runtime, "wide_survey", NULL); /* the refusal holds on to no block */
    }

    actor = spawn_actor(runtime, type, ACTOR(.name = "giant", .backend = RK_BACKEND_SIMD));
    rk_sender *sender = open_sender(actor, NULL);
    rk_receiver *receiver = open_receiver(actor, NULL);
    MUST(rk_start(runtime));
    send_number(sender, 1, 41);
    expect_number(receiver, 1, 42);
    MUST(rk_close(runtime));
}

Test(teams, with_more_blocks_than_the_gpu_has_get_both_numbers_and_still_run_on_the_cpu)
{
    check_misfit("too_wide", RK_MAX_SHARDS, TOO_MANY_BLOCKS);
}

Test(teams, with_more_scratch_than_the_gpu_has_get_both_numbers_and_still_run_on_the_cpu)
{
    check_misfit("too_large", 1, TOO_MUCH_SCRATCH);
}

/* Each block's share of the weights would overrun its on-chip memory. */
Test(teams, with_local_memory_refuse_fewer_blocks_than_it_was_sized_for)
{
    rk_runtime *runtime = open_runtime(&team_actors, NULL);
    rk_actor *actor;
    for (uint64_t blocks = 1; blocks < 3; blocks++)
        MUST_FAIL(
            rk_spawn(runtime, "wide_survey", RK_OPTS(rk_actor_opts, .blocks = blocks), &actor),
            -EINVAL, "is sized for 3");
    for (uint64_t blocks = 3; blocks < 5; blocks++)
        spawn_actor(runtime, "wide_survey", ACTOR(.blocks = blocks, .backend = RK_BACKEND_SIMD));
    MUST(rk_close(runtime));
}

/* `asked` is rk_actor_opts.blocks, and `given` is how many blocks the kernel must then have. */
static void check_divided(uint64_t asked, uint32_t given)
{
    const uint64_t total = PARTS * (PARTS + 1) / 2;
    struct rig rig = open_rig(&team_actors, "divided", &(struct rig_opts){ .actor.blocks = asked });
    for (uint64_t value = 1; value < 4; value++) {
        send_number(rig.sender, 0, value);
        expect_number(rig.receiver, 0, value * (2 * total + PARTS + 1));
    }
    rk_kernel_stats kernel = { .size = sizeof kernel };
    if (is_on_gpu()) {
        WAIT_UNTIL(!rk_get_kernel_stats(rig.runtime, &kernel) && kernel.blocks > 0);
        MUST_EQUAL(kernel.blocks, given);
    }
    finish_rig(&rig);
}

/* Sets the simulated GPU's shared memory for a block, so that beside the kernel's own it has room
 * for just so many parts. */
static void make_room_for(int parts)
{
    char attribute[32];
    snprintf(attribute, sizeof attribute, "97:%d", (parts + 1) * PART_BYTES - 1024);
    setenv("GPUSIM_ATTRIBUTE", attribute, 1);
    require_simulator();
}

Test(teams, that_divide_their_local_memory_take_one_block_if_it_holds_all)
{
    make_room_for(PARTS + 1);
    check_divided(0, 1);
}

Test(teams, that_divide_their_local_memory_take_one_block_even_if_their_scratch_must_lie_off_chip)
{
    make_room_for(PARTS);
    check_divided(0, 1);
}

Test(teams, that_divide_their_local_memory_take_the_fewest_blocks_that_hold_it)
{
    make_room_for(2);
    check_divided(0, 3);
}

Test(teams, that_divide_their_local_memory_take_up_to_all_the_blocks_of_their_type)
{
    make_room_for(1);
    check_divided(0, PARTS);
}

Test(teams, that_divide_their_local_memory_are_refused_if_no_part_fits)
{
    make_room_for(0);
    rk_runtime *runtime = open_runtime(&team_actors, NULL);
    rk_actor *actor;
    MUST_FAIL(rk_spawn(runtime, "divided", NULL, &actor), -E2BIG, "needs 32768 bytes");
    MUST(rk_close(runtime));
}

Test(teams, that_divide_their_local_memory_take_the_blocks_that_they_are_given)
{
    make_room_for(2);
    check_divided(4, 4);
    rk_runtime *runtime = open_runtime(&team_actors, NULL);
    rk_actor *actor;
    MUST_FAIL(rk_spawn(runtime, "divided", RK_OPTS(rk_actor_opts, .blocks = 2), &actor), -E2BIG,
              "needs 98304 bytes");
    MUST(rk_close(runtime));
}

/* A block then needs more than one warp to wait for the others. */
Test(teams, of_more_blocks_than_a_warp_has_lanes_still_sum_and_emit)
{
    setenv("GPUSIM_SMS", "34", 1);
    require_simulator();
    check_divided(34, 34);
}

Test(teams, give_their_blocks_back_when_they_are_stopped)
{
    require_simulator(); /* a real GPU has too many blocks to fill */
    weights params = make_weights(test_seed());
    rk_actor_opts opts = { .size = sizeof opts, PARAMS(params) };
    struct rig rig = open_rig(&team_actors, "wide_survey", &(struct rig_opts){ .actor = opts });
    rk_actor *extra;
    int status = 0;
    for (int tries = 0; !status && tries < TOO_MANY_BLOCKS; tries++)
        status = rk_spawn(rig.runtime, "wide_survey", &opts, &extra);
    MUST_EQUAL(status, -E2BIG);

    MUST(rk_stop(rig.actor));
    expect_end(rig.receiver);
    rig.actor = spawn_actor(rig.runtime, "wide_survey", &opts);
    rig.sender = open_sender(rig.actor, NULL);
    rig.receiver = open_receiver(rig.actor, NULL);
    int64_t total = 0;
    cr_assert_gt(check_frame(&rig, &params, &total, 0, 100, 2), 0);
    finish_rig(&rig);
}
