/* What `rkctl metrics` prints for made-up figures. */
#include "samples.h"

TestSuite(metrics_output, .init = stats_folder_make, .fini = stats_folder_remove);

#define ACTOR "{runtime=\"pipe\",actor=\"actor-0\""
#define PIPE "{runtime=\"pipe\""

static void add_profile(struct rk_stats_file *file)
{
    rk_histogram_stats histogram = { .samples = 10, .sum_ns = 20000001500, .overflow = 1 };
    static const uint64_t steps[] = { 1, 2, 5 };
    for (uint64_t at = 0, decade = 100; at < RK_HISTOGRAM_BOUNDS; decade *= ++at % 3 ? 1 : 10)
        histogram.bounds_ns[at] = decade * steps[at % 3];
    histogram.counts[0] = 4;
    histogram.counts[3] = 5;
    rk_stats_file_add_histogram(file, 0, RK_SEND_TO_RECEIVE, &histogram);
    histogram.counts[0] = 14;
    histogram.samples = 20;
    rk_stats_file_add_histogram(file, 0, RK_PROCESSING, &histogram);
    rk_stats_file_add_pipeline(file, 0,
                               &(rk_pipeline_stats){ .samples = 1,
                                                     .input_ns = 1000,
                                                     .compute_ns = 2000,
                                                     .reduce_ns = 3000,
                                                     .output_ns = NAN,
                                                     .operations = 71,
                                                     .bytes = 72,
                                                     .achieved_flops = 1e9,
                                                     .theoretical_flops = 4e9,
                                                     .compute_efficiency = 25,
                                                     .memory_efficiency = 50 });
    rk_stats_file_add_tiles(file, 0, RK_TILE_MIDI, &(rk_tile_stats){ 0, 3, 900, 200, 400, 81, 82 });
}

/* A runtime that has every kind of figure. */
static struct rk_stats_file *publish_everything(int64_t collected_ns)
{
    rk_runtime_stats runtime = made_up_runtime("pipe", 2);
    rk_actor_stats actors[] = { made_up_actor(0), made_up_actor(1) };
    runtime.collected_ns = collected_ns;
    actors[0].block.messages_dropped = UINT64_MAX;
    actors[0].dropped_ring_full = UINT64_MAX - 14;
    actors[0].dropped_table_full = 2;
    actors[0].dropped_expired = 3;
    actors[0].dropped_at_stop = 4;
    actors[0].dropped_other = 5;
    actors[0].busy_ns = 1500000000;
    actors[0].busy = 0.25;
    actors[0].profiled = 0;
    actors[0].state = RK_ACTOR_PAUSED;
    actors[0].clock = 1767225600000000001;
    actors[1].clock = 0;
    actors[1].holder_kind = RK_HOLDER_SENDER;
    strcpy(actors[1].holder, "a\"b");
    struct rk_stats_file *file = publish_live(&runtime, actors);
    rk_event event = made_up_event(40);
    rk_stats_file_set_events(file, &event, 1);
    rk_stats_file_add_kernel(file, &(rk_kernel_stats){ .name = "main",
                                                       .pci_address = "0000:3b:00.0",
                                                       .status = RK_KERNEL_RUNNING,
                                                       .grid = { 2, 1, 1 },
                                                       .block = { 256, 1, 1 },
                                                       .shared_memory = 4096,
                                                       .registers = 40,
                                                       .blocks = 2,
                                                       .threads = 512,
                                                       .occupancy = 0.125,
                                                       .elapsed_ns = 30000000,
                                                       .launches = 7,
                                                       .messages_accepted = 100,
                                                       .messages_done = 91 });
    rk_stats_file_add_link(file, &(rk_link_stats){ 0, RK_NO_ACTOR, 0, 0, 2, "in", 51, 52, 53 });
    rk_stats_file_add_link(file, &(rk_link_stats){ 0, 0, 1, 1, 3, "", 54, 55, 56 });
    rk_stats_file_add_link(file, &(rk_link_stats){ 0, 0, RK_NO_ACTOR, 0, 0, "out", 57, 58, 59 });
    add_profile(file);
    rk_stats_file_publish(file, &runtime, actors);
    return file;
}

static const struct {
    const char *series;
    double value;
} expected[] = {
    { "rk_runtime_up" PIPE "}", 1 },
    { "rk_runtime_ready" PIPE "}", 1 },
    { "rk_runtime_state" PIPE ",state=\"running\"}", 1 },
    { "rk_runtime_state" PIPE ",state=\"dead\"}", 0 },
    { "rk_runtime_uptime_seconds" PIPE "}", 5 },
    { "rk_runtime_max_workers" PIPE "}", 3 },
    { "rk_runtime_events_total" PIPE "}", 40 },
    { "rk_actor_info" ACTOR ",type=\"echo\",backend=\"simd\"}", 1 },
    { "rk_actor_state" ACTOR ",state=\"paused\"}", 1 },
    { "rk_actor_state" ACTOR ",state=\"running\"}", 0 },
    { "rk_actor_shards" PIPE ",actor=\"actor-1\"}", 101 },
    { "rk_actor_messages_processed_total" ACTOR "}", 2 },
    { "rk_actor_messages_offered_total" ACTOR "}", 9 },
    { "rk_actor_messages_failed_total" ACTOR "}", 10 },
    { "rk_actor_messages_fast_total" ACTOR "}", 40 },
    { "rk_actor_messages_late_total" ACTOR "}", 41 },
    { "rk_actor_clock_holder_info" ACTOR ",kind=\"actor\",holder=\"upstream\",port=\"43\"}", 1 },
    { "rk_actor_clock_holder_info" PIPE
      ",actor=\"actor-1\",kind=\"sender\",holder=\"a\\\"b\",port=\"143\"}",
      1 },
    { "rk_actor_messages_dropped_total" ACTOR ",cause=\"table_full\"}", 2 },
    { "rk_actor_messages_dropped_total" ACTOR ",cause=\"expired\"}", 3 },
    { "rk_actor_messages_dropped_total" ACTOR ",cause=\"stopped\"}", 4 },
    { "rk_actor_messages_dropped_total" ACTOR ",cause=\"other\"}", 5 },
    { "rk_actor_last_error_code" ACTOR "}", 8 },
    { "rk_actor_output_queue_messages" ACTOR "}", 7 },
    { "rk_actor_keys" ACTOR "}", 11 },
    { "rk_actor_max_keys" ACTOR "}", 12 },
    { "rk_actor_transferred_bytes_total" ACTOR ",direction=\"to_device\"}", 29 },
    { "rk_actor_transferred_bytes_total" ACTOR ",direction=\"from_device\"}", 30 },
    { "rk_actor_memory_bytes" ACTOR ",memory=\"gpu\"}", 32 },
    { "rk_actor_memory_bytes" ACTOR ",memory=\"host\"}", 33 },
    { "rk_actor_busy_seconds_total" ACTOR "}", 1.5 },
    { "rk_actor_busy_ratio" ACTOR "}", 0.25 },
    { "rk_actor_latency_seconds_bucket" ACTOR ",le=\"1e-07\"}", 4 },
    { "rk_actor_latency_seconds_bucket" ACTOR ",le=\"5e-07\"}", 4 },
    { "rk_actor_latency_seconds_bucket" ACTOR ",le=\"1e-06\"}", 9 },
    { "rk_actor_latency_seconds_bucket" ACTOR ",le=\"10\"}", 9 },
    { "rk_actor_latency_seconds_bucket" ACTOR ",le=\"+Inf\"}", 10 },
    { "rk_actor_latency_seconds_count" ACTOR "}", 10 },
    { "rk_actor_latency_seconds_sum" ACTOR "}", 20.0000015 },
    { "rk_actor_processing_seconds_count" ACTOR "}", 20 },
    { "rk_actor_stage_mean_seconds" ACTOR ",stage=\"input\"}", 1e-6 },
    { "rk_actor_stage_mean_seconds" ACTOR ",stage=\"compute\"}", 2e-6 },
    { "rk_actor_stage_mean_seconds" ACTOR ",stage=\"reduce\"}", 3e-6 },
    { "rk_actor_work_operations_total" ACTOR "}", 71 },
    { "rk_actor_work_bytes_total" ACTOR "}", 72 },
    { "rk_actor_achieved_flops" ACTOR "}", 1e9 },
    { "rk_actor_theoretical_flops" ACTOR "}", 4e9 },
    { "rk_actor_compute_efficiency_ratio" ACTOR "}", 0.25 },
    { "rk_actor_memory_efficiency_ratio" ACTOR "}", 0.5 },
    { "rk_actor_tiles_total" ACTOR ",level=\"midi\"}", 3 },
    { "rk_actor_tile_seconds_total" ACTOR ",level=\"midi\"}", 9e-7 },
    { "rk_actor_tile_min_seconds" ACTOR ",level=\"midi\"}", 2e-7 },
    { "rk_actor_tile_max_seconds" ACTOR ",level=\"midi\"}", 4e-7 },
    { "rk_actor_tile_elements_total" ACTOR ",level=\"midi\"}", 81 },
    { "rk_actor_tile_operations_total" ACTOR ",level=\"midi\"}", 82 },
    { "rk_link_messages_total" PIPE ",kind=\"sender\",from=\"in\",to=\"actor-0\",to_port=\"2\"}",
      51 },
    { "rk_link_queue_messages" PIPE
      ",kind=\"connection\",from=\"actor-0\",from_port=\"1\",to=\"actor-1\",to_port=\"3\"}",
      55 },
    { "rk_link_capacity_messages" PIPE
      ",kind=\"receiver\",from=\"actor-0\",from_port=\"0\",to=\"out\"}",
      59 },
    { "rk_kernel_info" PIPE ",kernel=\"main\",device=\"0000:3b:00.0\",ordinal=\"0\"}", 1 },
    { "rk_kernel_status" PIPE ",status=\"running\"}", 1 },
    { "rk_kernel_launches_total" PIPE "}", 7 },
    { "rk_kernel_elapsed_seconds" PIPE "}", 0.03 },
    { "rk_kernel_blocks" PIPE "}", 2 },
    { "rk_kernel_threads" PIPE "}", 512 },
    { "rk_kernel_block_shared_memory_bytes" PIPE "}", 4096 },
    { "rk_kernel_thread_registers" PIPE "}", 40 },
    { "rk_kernel_occupancy_ratio" PIPE "}", 0.125 },
    { "rk_kernel_pending_messages" PIPE "}", 9 },
};

#define ALWAYS_FRESH INT64_MAX

Test(metrics_output, each_figure_is_under_its_name_in_base_units)
{
    struct rk_stats_file *file = publish_everything(ALWAYS_FRESH);
    const char *page = print_metrics();
    for (size_t at = 0; at < COUNT_OF(expected); at++)
        expect_sample(page, expected[at].series, expected[at].value);
    expect_holds(page, ",cause=\"ring_full\"} 18446744073709551601\n");
    expect_holds(page, "rk_actor_clock_seconds" ACTOR "} 1767225600.000000001\n");

    expect_lacks(page, "rk_actor_clock_seconds" PIPE ",actor=\"actor-1\"");
    expect_lacks(page, "stage=\"output\"");
    expect_lacks(page, ACTOR ",level=\"macro\"");
    expect_sample(page, "rk_actor_tiles_total" PIPE ",actor=\"actor-1\",level=\"macro\"}", 0);
    expect_lacks(page, "rk_actor_tile_min_seconds" PIPE ",actor=\"actor-1\"");
    expect_lacks(page, "rk_actor_latency_seconds_count" PIPE ",actor=\"actor-1\"");
    expect_lacks(page, "rk_actor_achieved_flops" PIPE ",actor=\"actor-1\"");
    expect_lacks(page, "nan\n");
    rk_stats_file_remove(file);
}

Test(metrics_output, old_figures_do_not_pass_for_the_last_second)
{
    struct rk_stats_file *file = publish_everything(rk_now_ns() - 3 * SECOND);
    const char *page = print_metrics();
    cr_expect_geq(sample(page, "rk_runtime_stats_age_seconds" PIPE "}"), 3);
    expect_sample(page, "rk_runtime_ready" PIPE "}", 0);
    expect_sample(page, "rk_actor_busy_seconds_total" ACTOR "}", 1.5);
    expect_lacks(page, "rk_actor_busy_ratio");
    expect_lacks(page, "rk_actor_stage_mean_seconds");
    rk_stats_file_remove(file);
}

/* With the GPUs of the stand-in for NVML. On a busy machine, their readings may come too late. */
static const char *print_with_gpus(void)
{
    const char *page;
    if (access(beside_tests("../nvml/whole/libnvidia-ml.so.1").text, R_OK) != 0)
        cr_skip_test("this needs the stand-in for NVML, which tests/monitor builds");
    cr_assert_eq(setenv("LD_LIBRARY_PATH", beside_tests("../nvml/whole").text, 1), 0);
    WAIT_UNTIL(strstr(page = print_metrics(), "rk_device_multiprocessor_active_warps"));
    return page;
}

#define GPU "{device=\"0000:e0:00.0\""

Test(metrics_output, device_readings_are_in_base_units_or_absent)
{
    const char *page = print_with_gpus();
    expect_sample(page, "rk_device_info" GPU ",name=\"Stand-in 0\",backend=\"cuda\"}", 1);
    expect_sample(page, "rk_device_utilisation_ratio" GPU "}", 0.7);
    expect_sample(page, "rk_device_active_multiprocessors_ratio" GPU "}", 0.4);
    expect_sample(page, "rk_device_multiprocessor_active_warps" GPU "}", 8);
    expect_sample(page, "rk_device_multiprocessor_max_warps" GPU "}", 64);
    expect_sample(page, "rk_device_clock_hertz" GPU "}", 1.5e9);
    expect_sample(page, "rk_device_max_clock_hertz" GPU "}", 2e9);
    expect_sample(page, "rk_device_power_watts" GPU "}", 87.5);
    expect_sample(page, "rk_device_power_limit_watts" GPU "}", 350);
    expect_sample(page, "rk_device_temperature_celsius" GPU "}", 61);
    expect_sample(page, "rk_device_memory_used_bytes" GPU "}", 10.0 * (1 << 30));
    expect_sample(page, "rk_device_memory_size_bytes" GPU "}", 80.0 * (1 << 30));
    expect_sample(page, "rk_device_throttle" GPU ",reason=\"none\"}", 1);
    expect_sample(page, "rk_device_throttle" GPU ",reason=\"thermal\"}", 0);
    expect_sample(page, "rk_device_throttle" GPU ",reason=\"reliability\"}", 0);
    expect_sample(page, "rk_device_throttle" GPU ",reason=\"other\"}", 0);

    expect_sample(page, "rk_device_utilisation_ratio{device=\"0000:e1:00.0\"}", 0.71);
    expect_lacks(page, "active_warps{device=\"0000:e1:00.0\"");
    expect_lacks(page, "warps{device=\"cpu\"");
    cr_expect_gt(sample(page, "rk_device_memory_size_bytes{device=\"cpu\"}"), 0);
}

Test(metrics_output, the_manual_lists_what_is_printed)
{
    struct rk_stats_file *file = publish_everything(ALWAYS_FRESH);
    const char *page = print_with_gpus(), *manual = read_file(MANUAL);
    char name[128], type[16], wanted[256];
    size_t printed = 0, listed = 0;
    for (const char *line = page; (line = strstr(line, "# TYPE ")); line++, printed++) {
        cr_assert_eq(sscanf(line, "# TYPE %127s %15s", name, type), 2);
        snprintf(wanted, sizeof wanted, "\n| `%s` | %s |", name, type);
        cr_expect_not_null(strstr(manual, wanted), "the manual lacks the %s %s", type, name);
    }
    for (const char *row = manual; (row = strstr(row, "\n| `rk_")); row++, listed++) {
        cr_assert_eq(sscanf(row, "\n| `%127[^`]", name), 1);
        snprintf(wanted, sizeof wanted, "# TYPE %s ", name);
        cr_expect_not_null(strstr(page, wanted), "%s is not printed", name);
    }
    cr_expect_eq(printed, listed);
    rk_stats_file_remove(file);
}

static const struct {
    const char *name, *label;
} hostile[] = {
    { "a\"} 1\nrk_x{b=\"\\", "a\\\"} 1\\nrk_x{b=\\\"\\\\" },
    { "a\xff", "a\\\\xff" },
    { "a\xfe", "a\\\\xfe" },
    { "a\\xff", "a\\\\x5cxff" },
    { "a\xef\xbf\xbd", "a\xef\xbf\xbd" },
    { "\x1b[2J\xc2\x9b\r", "\\\\x1b[2J\\\\xc2\\\\x9b\\\\x0d" },
    { "caf\xc3\xa9 %s", "caf\xc3\xa9 %s" },
};

/* Its name and its links' labels are as long as any can be. */
static struct rk_stats_file *publish_hostile(void)
{
    char longest[RK_NAME_SIZE] = "";
    memset(longest, 0xff, sizeof longest - 1);
    rk_actor_stats actors[COUNT_OF(hostile) + 1];
    rk_runtime_stats runtime = made_up_runtime(longest, COUNT_OF(actors));
    for (size_t at = 0; at < COUNT_OF(actors); at++) {
        actors[at] = made_up_actor(at);
        snprintf(actors[at].name, RK_NAME_SIZE, "%s",
                 at < COUNT_OF(hostile) ? hostile[at].name : longest);
    }
    struct rk_stats_file *file = publish_live(&runtime, actors);
    rk_link_stats link = { .from = RK_NO_ACTOR, .to = COUNT_OF(hostile), .messages = 21 };
    memcpy(link.name, longest, sizeof link.name);
    rk_stats_file_add_link(file, &link);
    rk_stats_file_add_link(file, &link);
    rk_stats_file_publish(file, &runtime, actors);
    return file;
}

Test(metrics_output, hostile_names_stay_text_and_stay_apart)
{
    struct rk_stats_file *file = publish_hostile();
    const char *page = print_metrics();
    for (size_t at = 0; at < COUNT_OF(hostile); at++) {
        char shards[128];
        snprintf(shards, sizeof shards, ",actor=\"%s\"} %zu\n", hostile[at].label, at * 100 + 1);
        cr_expect_not_null(strstr(page, shards), "no %s", shards);
    }
    cr_expect_not_null(strstr(page, "\\\\xff\",to_port=\"0\"} 42\n"));
    expect_lacks(page, "\x1b");
    expect_lacks(page, "\nrk_x");
    rk_stats_file_remove(file);
}

static void publish_dead_and_damaged(void)
{
    rk_runtime_stats runtime = made_up_runtime("gone", 1);
    rk_actor_stats actor = made_up_actor(0);
    abandon(publish_live(&runtime, &actor));
    write_file(stats_path("broken").text, "not a stats file");
}

Test(metrics_output, dead_unreadable_and_absent_runtimes_are_told_apart)
{
    struct rk_stats_file *file = publish_everything(ALWAYS_FRESH);
    publish_dead_and_damaged();
    const char *page = print_metrics();
    expect_sample(page, "rk_runtime_up" PIPE "}", 1);
    expect_sample(page, "rk_runtime_up{runtime=\"gone\"}", 0);
    expect_sample(page, "rk_runtime_state{runtime=\"gone\",state=\"dead\"}", 1);
    expect_sample(page, "rk_runtime_ready{runtime=\"gone\"}", 0);
    expect_lacks(page, "runtime=\"gone\",actor");
    expect_sample(page, "rk_runtime_up{runtime=\"broken\"}", 0);
    expect_sample(page, "rk_runtime_state{runtime=\"broken\",state=\"unreadable\"}", 1);
    expect_lacks(page, "rk_runtime_ready{runtime=\"broken\"");

    struct outcome run = rkctl("metrics", "other");
    cr_expect_eq(run.code, 3);
    expect_sample(run.out, "rk_runtime_state{runtime=\"other\",state=\"absent\"}", 1);
    expect_lacks(run.out, PIPE);
    expect_holds(run.errors, "'other'");
    rk_stats_file_remove(file);
}

Test(metrics_output, a_folder_that_cannot_be_listed_is_no_empty_one)
{
    expect_sample(print_metrics(), "rk_exporter_listing_success", 1);
    struct path plain_file = scratch_path("file");
    write_file(plain_file.text, "");
    cr_assert_eq(setenv("RK_STATS_DIR", plain_file.text, 1), 0);
    expect_sample(print_metrics(), "rk_exporter_listing_success", 0);
}

Test(metrics_output, promtool_finds_no_fault)
{
    require_program("promtool");
    struct rk_stats_file *files[] = { publish_everything(ALWAYS_FRESH), publish_hostile() };
    publish_dead_and_damaged();
    struct outcome run = run_program(print_with_gpus(), "promtool", "check", "metrics");
    cr_expect(run.code == 0 && !*run.out && !*run.errors, "%s%s", run.out, run.errors);
    rk_stats_file_remove(files[0]);
    rk_stats_file_remove(files[1]);
}

Test(metrics_output, misuse_exits_2)
{
    const char *const misuses[][4] = {
        { "metrics", "a", "b" },
        { "metrics", "a/b" },
        { "metrics", "--lisen" },
        { "metrics", "--listen" },
        { "metrics", "--listen", "" },
        { "metrics", "--listen", "65536" },
        { "metrics", "--listen", "-1" },
        { "metrics", "--listen", "127.0.0.1" },
        { "metrics", "--listen", "::1:0" },
        { "metrics", "--listen", "[::1]" },
        { "metrics", "--listen", "[127.0.0.1]:0" },
    };
    for (size_t at = 0; at < COUNT_OF(misuses); at++) {
        struct outcome run = run_rkctl(misuses[at]);
        cr_expect(run.code == 2 && !*run.out && *run.errors, "misuse %zu: %d", at, run.code);
    }
}
