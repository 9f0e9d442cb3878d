/* What a running graph's stats file says of its links, histograms, drops and kernel. */
#include <math.h>

#include "graph/graph.h"
#include "live_file.h"
#include "stats/peaks.h"
#include "support/numbers.h"

TestSuite(live_details, .init = stats_folder_make, .fini = stats_folder_remove);

static const rk_runtime_opts named = { .name = "live" };

static rk_link_stats link_in(const rk_stats *stats, uint32_t from, uint32_t to)
{
    rk_link_stats link = { .size = sizeof link };
    for (size_t at = 0; at == 0 || link.from != from || link.to != to; at++)
        MUST(rk_stats_link(stats, at, &link));
    return link;
}

static rk_link_stats fresh_link(uint32_t from, uint32_t to)
{
    rk_stats *stats = read_fresh("live");
    rk_link_stats link = link_in(stats, from, to);
    rk_stats_free(stats);
    return link;
}

static rk_histogram_stats fresh_histogram(rk_measure measure)
{
    rk_histogram_stats histogram = { .size = sizeof histogram };
    rk_stats *stats = read_fresh("live");
    MUST(rk_stats_histogram(stats, 0, measure, &histogram));
    rk_stats_free(stats);
    return histogram;
}

Test(live_details, links_show_what_has_passed_and_what_waits)
{
    rk_runtime *runtime = open_runtime(&number_module, &named);
    rk_actor *first = spawn_actor(runtime, "echo", NULL);
    rk_actor *second = spawn_actor(runtime, "echo", NULL);
    MUST(rk_connect(first, second, NULL));
    rk_sender *sender = open_sender(first, &(rk_sender_opts){ .name = "feed", .capacity = 50 });
    rk_receiver *receiver = open_receiver(second, &(rk_receiver_opts){ .name = "tap" });
    MUST(rk_start(runtime));
    send_numbers(sender, 0, 10);
    expect_numbers(receiver, 0, 7);
    WAIT_UNTIL(actor_stats(second).block.messages_processed == 10);
    MUST(rk_pause(second));
    send_numbers(sender, 10, 15);
    WAIT_UNTIL(actor_stats(first).block.messages_processed == 15);
    MUST(rk_pause(first));
    send_numbers(sender, 15, 17);

    rk_stats *stats = read_fresh("live");
    rk_runtime_stats about = { .size = sizeof about };
    MUST(rk_stats_runtime(stats, &about));
    MUST_EQUAL(about.links, 3);
    rk_link_stats in = link_in(stats, RK_NO_ACTOR, 0), between = link_in(stats, 0, 1);
    rk_link_stats out = link_in(stats, 1, RK_NO_ACTOR);
    rk_stats_free(stats);
    cr_expect(!strcmp(in.name, "feed") && !*between.name && !strcmp(out.name, "tap"));
    cr_expect(in.messages == 17 && in.depth == 2 && in.capacity == 50);
    cr_expect(between.messages == 15 && between.depth == 5);
    cr_expect(out.messages == 10 && out.depth == 3);

    MUST(rk_resume(first));
    MUST(rk_resume(second));
    MUST(rk_sender_close(sender));
    WAIT_UNTIL(actor_stats(second).state == RK_ACTOR_ENDED);
    out = fresh_link(1, RK_NO_ACTOR);
    cr_expect(out.messages == 17 && out.depth == 10, "the end of the stream is no message");
    cr_expect_gt(out.rate, 0);
    WAIT_UNTIL(fresh_link(1, RK_NO_ACTOR).rate == 0);
    MUST(rk_close(runtime));
}

Test(live_details, histograms_hold_each_sample_and_their_true_sum)
{
    enum { SLOW = 4, FROM_1_MS = 13 }; /* the bucket that ends at 2 ms */
    const int64_t delay_ns = 1300 * MICROSECOND;
    struct rig rig = open_rig(&number_module, "dawdle", &(struct rig_opts){ .runtime = named });
    MUST_EQUAL(fresh_histogram(RK_PROCESSING).samples, 0);
    int64_t began = rk_now_ns();
    for (int at = 0; at < SLOW; at++) {
        send_delay(rig.sender, delay_ns);
        await_delay(rig.receiver, delay_ns);
    }
    uint64_t took_ns = (uint64_t)(rk_now_ns() - began);
    MUST(rk_drain(rig.actor, PATIENCE));
    MUST(rk_receiver_close(rig.receiver)); /* its samples must outlast it */

    for (rk_measure measure = RK_SEND_TO_RECEIVE; measure <= RK_PROCESSING; measure++) {
        rk_histogram_stats histogram = fresh_histogram(measure);
        uint64_t slow = histogram.overflow;
        for (int at = FROM_1_MS; at < RK_HISTOGRAM_BOUNDS; at++)
            slow += histogram.counts[at];
        MUST_EQUAL(histogram.bounds_ns[FROM_1_MS], 2 * MILLISECOND);
        MUST_EQUAL(histogram.samples, SLOW);
        MUST_EQUAL(slow, SLOW);
        cr_expect_geq(histogram.sum_ns, SLOW * (uint64_t)delay_ns * 98 / 100);
        cr_expect_leq(histogram.sum_ns, took_ns * 102 / 100);
    }
    MUST(rk_close(rig.runtime));
}

Test(live_details, stages_and_spans_reach_the_file)
{
    rk_pipeline_stats pipeline = { .size = sizeof pipeline };
    rk_span span = { .size = sizeof span };
    struct rig rig = open_rig(&number_module, "dawdle", &(struct rig_opts){ .runtime = named });
    for (int64_t end = rk_now_ns() + PATIENCE; !pipeline.samples || !span.number;) {
        cr_assert_lt(rk_now_ns(), end);
        send_delay(rig.sender, MILLISECOND);
        await_delay(rig.receiver, MILLISECOND);
        rk_stats *stats = read_fresh("live");
        MUST(rk_stats_pipeline(stats, 0, &pipeline));
        (void)rk_stats_span(stats, 0, &span); /* on a busy machine it may be too old already */
        rk_stats_free(stats);
    }
    cr_expect_geq(pipeline.compute_ns, 0.98 * MILLISECOND);
    cr_expect(span.actor == 0 && span.sent_ns > 0 && span.ended_ns > span.sent_ns);
    MUST(rk_close(rig.runtime));
}

Test(live_details, drops_are_told_by_cause)
{
    struct rig rig =
        open_rig(&number_module, "echo",
                 &(struct rig_opts){ .runtime = named,
                                     .sender = { .capacity = 4, .flags = RK_DROP_WHEN_FULL } });
    MUST(rk_pause(rig.actor));
    for (uint64_t number = 0; number < 11; number++)
        (void)try_number(rig.sender, number, 0);
    MUST(rk_stop(rig.actor));
    rk_actor_stats actor = { .size = sizeof actor };
    rk_stats *stats = read_fresh("live");
    MUST(rk_stats_actor(stats, 0, &actor));
    rk_stats_free(stats);
    MUST_EQUAL(actor.dropped_ring_full, 7);
    MUST_EQUAL(actor.dropped_at_stop, 4);
    MUST_EQUAL(actor.block.messages_dropped, 11);
    MUST(rk_close(rig.runtime));
}

static rk_kernel_stats kernel_of(rk_runtime *runtime)
{
    rk_kernel_stats kernel = { .size = sizeof kernel };
    MUST(rk_get_kernel_stats(runtime, &kernel));
    return kernel;
}

static int read_kernel(rk_kernel_stats *kernel)
{
    rk_stats *stats = read_fresh("live");
    int status = rk_stats_kernel(stats, kernel);
    rk_stats_free(stats);
    return status;
}

Test(live_details, the_kernel_is_shown_with_its_shape_and_progress)
{
    rk_kernel_stats kernel = { .size = sizeof kernel };
    struct rig rig = open_rig(&number_module, "echo", &(struct rig_opts){ .runtime = named });
    const rk_backend backend = runtime_stats(rig.runtime).backend;
    if (backend == RK_BACKEND_SIMD) {
        MUST_FAIL(rk_get_kernel_stats(rig.runtime, &kernel), -ENODEV, "no GPU");
        MUST_FAIL(read_kernel(&kernel), -ENODEV, "no kernel");
        MUST(rk_close(rig.runtime));
        return;
    }
    /* OpenCL's first kernel runs when the device opens. */
    MUST_EQUAL(kernel_of(rig.runtime).status,
               backend == RK_BACKEND_CUDA ? RK_KERNEL_PENDING : RK_KERNEL_COMPLETED);
    echo_numbers(&rig, 0, 3);
    MUST(rk_pause(rig.actor));
    send_numbers(rig.sender, 3, 8);
    MUST(read_kernel(&kernel));
    cr_expect_str_eq(kernel.name, "number_module");
    cr_expect(kernel.messages_accepted == 8 && kernel.messages_done == 3);
    MUST_EQUAL(kernel.status, RK_KERNEL_PENDING);

    MUST(rk_resume(rig.actor));
    expect_numbers(rig.receiver, 3, 8);
    WAIT_UNTIL((kernel = kernel_of(rig.runtime)).status == RK_KERNEL_COMPLETED);
    cr_expect(kernel.messages_done == 8 && kernel.launches >= 2 && kernel.elapsed_ns > 0);
    cr_expect(kernel.blocks == 1 && kernel.grid[0] == 1 && kernel.threads == kernel.block[0]);
    if (backend == RK_BACKEND_CUDA) {
        cr_expect(kernel.block[0] >= 32 && kernel.registers > 0 && kernel.shared_memory > 0);
        cr_expect(kernel.occupancy > 0 && kernel.occupancy <= 1);
        MUST_EQUAL(strlen(kernel.pci_address), strlen("0000:3b:00.0"));
    }
    MUST(rk_close(rig.runtime));
}

Test(live_details, a_resident_kernel_runs_until_the_gpu_is_lost)
{
    if (backend_under_test() != RK_BACKEND_CUDA)
        cr_skip_test("this needs the CUDA back end");
    require_simulator();
    rk_runtime_opts opts = { .residency = RK_RESIDENT };
    struct rig rig = open_rig(&number_module, "echo", &(struct rig_opts){ .runtime = opts });
    echo_numbers(&rig, 0, 1);
    rk_kernel_stats earlier = kernel_of(rig.runtime);
    MUST_EQUAL(earlier.status, RK_KERNEL_RUNNING);
    WAIT_UNTIL(kernel_of(rig.runtime).elapsed_ns > earlier.elapsed_ns);
    SIMULATOR(gpusim_arm_fault)(GPUSIM_ECC, 0);
    WAIT_UNTIL(kernel_of(rig.runtime).status == RK_KERNEL_FAILED);
    MUST(rk_close(rig.runtime));
}

Test(live_details, peaks_are_those_of_the_hardware_that_the_actor_has)
{
    rk_runtime *runtime = open_runtime(&number_module, &(rk_runtime_opts){ .workers = 2 });
    rk_pipeline_stats one = { .achieved_flops = 1e9 };
    rk_pipeline_stats three = { .achieved_flops = NAN };
    spawn_actor(runtime, "echo", NULL);
    spawn_actor(runtime, "echo", &(rk_actor_opts){ .shards = 3 });
    rk_pipeline_add_peaks(runtime->actors[0], 1e9, &one);
    rk_pipeline_add_peaks(runtime->actors[1], NAN, &three);
    bool on_gpu = runtime_stats(runtime).backend == RK_BACKEND_CUDA;
    MUST(rk_close(runtime));
    if (isnan(one.theoretical_flops) && !on_gpu)
        cr_skip_test("this machine does not tell its CPU's clock");
    cr_expect(one.theoretical_flops > 1e9 && one.theoretical_flops < 1e12);
    cr_expect_eq(three.theoretical_flops, (on_gpu ? 3 : 2) * one.theoretical_flops);
    cr_expect_float_eq(one.compute_efficiency, 1e11 / one.theoretical_flops, 1e-9);
    cr_expect(isnan(three.compute_efficiency) && isnan(three.memory_efficiency));
    cr_expect_eq(!isnan(one.memory_efficiency), on_gpu);
    if (on_gpu && find_in_simulator("gpusim_get_totals")) {
        cr_expect_eq(one.theoretical_flops, 128 * 2 * 1.75e9);
        cr_expect_eq(one.theoretical_bandwidth, 2 * 1.593e9 * 5120 / 8);
    }
}
