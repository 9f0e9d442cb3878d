/* The screen for stats files whose every figure is known. */
#include <fcntl.h>
#include <math.h>

#include "support/support.h"
#include "tmux.h"

TestSuite(made_up, .init = top_set_up, .fini = top_tear_down);

enum { PARSE, SCORE, CROWD = RK_MAX_ACTORS };

static struct rk_stats_file *file;
static const char *pci_address = "ffff:ff:00.0"; /* where no GPU is */
static rk_runtime_stats runtime;
static rk_actor_stats actors[CROWD];
static rk_histogram_stats handled = { sizeof handled, 1000, 1000000000, .counts[3] = 1000 };

static void add_link(uint32_t from, uint32_t to, const char *name, uint64_t depth, double rate)
{
    rk_link_stats link = { sizeof link, from, to, .depth = depth, .capacity = 1000, .rate = rate };
    snprintf(link.name, sizeof link.name, "%s", name);
    rk_stats_file_add_link(file, &link);
}

static void publish(void)
{
    runtime.collected_ns = rk_now_ns();
    rk_stats_file_publish(file, &runtime, actors);
}

/* Before the screen started, `score` took 1 us for a message; now it takes 42 ms. */
static void publish_pipeline(void)
{
    handled.samples++;
    handled.sum_ns += 42000000;
    handled.counts[17]++;
    rk_kernel_stats kernel = made_up_details.kernel;
    snprintf(kernel.pci_address, sizeof kernel.pci_address, "%s", pci_address);
    rk_stats_file_add_kernel(file, &kernel);
    add_link(RK_NO_ACTOR, PARSE, "feed", 120, 7100);
    add_link(PARSE, SCORE, "", 640, 6200);
    add_link(SCORE, RK_NO_ACTOR, "alerts", 30, 53);
    rk_stats_file_add_histogram(file, SCORE, RK_PROCESSING, &handled);
    rk_stats_file_add_pipeline(
        file, SCORE,
        &(rk_pipeline_stats){
            sizeof(rk_pipeline_stats), 9, .input_ns = 5e6, .compute_ns = 3e6, .reduce_ns = 2e6,
            .output_ns = NAN, .total_ns = 10e6, .operations_per_second = 9e9,
            .bytes_per_second = 7e9, .achieved_flops = 12e9, .theoretical_flops = 48e9,
            .theoretical_bandwidth = NAN, .compute_efficiency = 25, .memory_efficiency = NAN });
    rk_stats_file_add_tiles(
        file, SCORE, RK_TILE_MIDI,
        &(rk_tile_stats){ sizeof(rk_tile_stats), 4, 8000, 1500, 2500, 6000, 48000, 5, 6 });
    publish();
}

static void make_runtime(const char *name, size_t count)
{
    runtime = made_up_runtime(name, count);
    for (size_t at = 0; at < count; at++) {
        actors[at] = (rk_actor_stats){ sizeof *actors, .backend = RK_BACKEND_SIMD, .shards = 1,
                                       .uptime_ns = runtime.uptime_ns };
        snprintf(actors[at].name, RK_NAME_SIZE, "actor-%zu", at);
    }
    file = publish_live(&runtime, actors);
    while_waiting = publish;
}

static void make_pipeline(void)
{
    make_runtime("plant", 2);
    strcpy(actors[PARSE].name, "parse");
    actors[PARSE].rate = 6300;
    actors[PARSE].busy = 0.17;
    strcpy(actors[SCORE].name, "score");
    actors[SCORE].backend = RK_BACKEND_CUDA;
    actors[SCORE].rate = 5400;
    actors[SCORE].busy = 0.91;
    actors[SCORE].block = (rk_telemetry){ .messages_dropped = 33, .input_queue_depth = 640 };
    actors[SCORE].messages_failed = 44;
    actors[SCORE].processing = (rk_latency){ 1000, 1100, 1200, 1300, 1400, 1500 };
    rk_stats_file_set_events(file, (rk_event[]){ made_up_event(61), made_up_event(62) }, 2);
    publish_pipeline();
    while_waiting = publish_pipeline;
}

static void finish(void)
{
    top_quit();
    rk_stats_file_remove(file);
}

Test(made_up, the_first_page_fits_80_by_24)
{
    make_pipeline();
    top_start(80, 24, "", "");
    const char *screen = await("score +5.40 k .* 64% .* 91% 42.0 ms ◀ bottleneck$");
    expect_on(screen, "rkctl top +plant +running · pid 4242 · up 5.00 s · avx2 · up to 3 workers");
    expect_on(screen, "bottleneck: score is busy 91% of the time; its queue is 64% full");
    expect_on(screen, "○ feed +7.10 k$");
    expect_on(screen, "└▸parse +6.30 k .* 12% .* 17% +-$");
    expect_on(screen, "^     └▸○ alerts +53 .* 3%$");
    expect_on(screen, "p50 1.10us p99 1.30us max 1.50us");
    expect_on(screen, "handler score, last [0-9]+ s");
    expect_on(screen, "10ms +100ms");
    expect_not_on(screen, "1us");
    expect_on(screen, "- no samples");
    expect_not_on(screen, "event time");
    expect_on(screen, "stages score, total 10.0 ms");
    expect_on(screen, "input +5.00 ms .* 50%.*\n compute +3.00 ms .* 30%.*\n reduce +2.00 ms .* 20%"
                      ".*\n output +- +-");
    expect_on(screen, "busy .* 91% score");
    expect_on(screen, "\\? help +q quit\n$");
    cr_expect(strstr(styled_screen(), "\033[31m"), "nothing is red");
    finish();
}

Test(made_up, clocks_show_with_their_holders_and_follow_the_choice)
{
    make_runtime("plant", 40);
    for (size_t at = 1; at < runtime.actors; at++)
        actors[at].clock = 1000 + (int64_t)at;
    actors[1].clock = 1767225600050000000;
    actors[1].messages_late = 12;
    actors[1].holder_kind = RK_HOLDER_ACTOR;
    strcpy(actors[1].holder, "parse");
    actors[2].clock = 0;
    actors[2].holder_kind = RK_HOLDER_SENDER;
    strcpy(actors[2].holder, "%s\x1b");
    publish();
    top_start(80, 24, "", "");
    const char *screen = await("ACTOR +CLOCK +LATE +HELD BY\n"
                               " actor-1 +2026-01-01T00:00:00.050Z +12 +actor parse\n"
                               " actor-2 +- +0 +sender %s\\\\x1b\n");
    expect_on(screen, "event time [0-9]+ of 39");
    press("G");
    await(" actor-39 +1039 +0 +-$");
    finish();
}

Test(made_up, each_page_shows_its_figures)
{
    make_pipeline();
    top_start(132, 30, "", "plant --show-fps");
    await("[0-9] fps, [0-9.]+ [mu]?s a frame$");
    press("2");
    await("score +cuda +5.40 k .* 64% +640 .* 91% 42.0 ms +33 +44 ◀");
    press("3");
    await("GFLOP/s +12.0 of 48.0 .* 25%.*\n GB/s +7.00 of - +-.*\n ops/s +9.00 G");
    press("4");
    const char *screen = await("status completed +device 1 +elapsed 12 ns +launches 13");
    expect_on(screen, "done 15/20 +progress 75% +grid 2x3x4 +block 5x6x7");
    expect_on(screen, "registers 9 +occupancy 50%");
    expect_on(screen, "util +- GPU.*\n busy .* 91% score");
    await("util .*% CPU .*\n busy .* 17% parse");
    press("5");
    await("count +0 +4 +0\n mean +- +2.00 us +-\n GFLOP/s +- +6.00 +-\n of peak +- +1[23]% +-\n"
          " min +- +1.50 us +-\n max +- +2.50 us +-\n slowest +- +5,6 +-\n total +- +8.00 us +-\n"
          " elements +- +6.00 k +-\n operations +- +48.0 k +-\n intensity +- +2.00 +-");
    press("6");
    await("00:01:02Z +restart +mishap 62\n 00:01:01Z +restart +mishap 61");
    press("?");
    await("q +quit\n\n STAGE");
    press("Escape");
    await("mishap 62");
    finish();
}

Test(made_up, the_gpu_of_the_runtime_comes_first_with_its_actors)
{
    struct path folder = beside_tests("../nvml/whole");
    if (access(folder.text, F_OK))
        cr_skip_test("the stand-in for NVML was not built");
    MUST(setenv("LD_LIBRARY_PATH", folder.text, 1));
    pci_address = "0000:e1:00.0";
    make_pipeline();
    top_start(100, 40, "", "");
    const char *screen = await("util .* 71% GPU Stand-in 1.*\n.*busy .* 91% score");
    expect_not_on(screen, "Stand-in 0");
    press("4");
    screen = await(
        "71% GPU Stand-in 1 at 0000:e1:00.0(.*\n)+.* CPU (.*\n)+.*70% GPU Stand-in 0.*\n│ 100%");
    expect_on(
        screen,
        "clock 1500/2000 MHz +power 88/350 W +temp 61 C +memory 10.0 GiB/80.0 GiB +throttle none");
    finish();
}

Test(made_up, follows_the_size_of_the_window)
{
    make_pipeline();
    top_start(80, 24, "", "");
    await("bottleneck$");
    top_resize(40, 10);
    await("^▶.*score .* 5.40 k +64% +91%.*◀(.*\n)+.*q quit\n$");
    top_resize(3, 2);
    for (const char *key = "23456?1"; *key; key++)
        press((char[]){ *key, '\0' });
    top_resize(160, 50);
    await("^╭─ events.*\n│ 00:01:02Z(.*\n)+╰(─){158}╯\n.*q quit\n$");
    finish();
}

Test(made_up, needs_neither_colour_nor_unicode)
{
    make_pipeline();
    strcpy(actors[PARSE].name, "pärse");
    publish_pipeline();
    top_start(80, 24, "NO_COLOR=1 LC_ALL=C", "");
    await("^> +`-score +5.40 k .* #+\\.+  64% #+\\.  91% 42.0 ms < bottleneck$");
    await("p\\\\xc3\\\\xa4rse");
    const char *styled = styled_screen();
    expect_not_on(styled, "\033\\[([0-9]+;)*[349][0-8]m");
    for (const char *byte = styled; *byte; byte++)
        cr_assert_lt((unsigned char)*byte, 0x80, "%s", styled);
    finish();
}

Test(made_up, names_stay_text_and_in_their_column)
{
    make_runtime("names", 4);
    strcpy(actors[0].name, "\033[2J\n%s%n");
    strcpy(actors[1].name, "\xff\xe2\x80\xae");
    strcpy(actors[2].name, "日本語日本語日本語日本語日本語日本語日本語");
    memset(actors[3].name, 'w', RK_NAME_SIZE - 1);
    top_start(80, 24, "", "");
    const char *screen = await("^ w+… +0 ");
    expect_on(screen, "\\\\x1b\\[2J\\\\x0a%s%n +0 ");
    expect_on(screen, "^ \\\\xff\\\\xe2\\\\x80\\\\xae +0 ");
    expect_on(screen, "^ 日本語日本語.*… +0 ");
    expect_on(screen, "idle: no messages");
    finish();
}

Test(made_up, scrolls_through_thousands_of_actors)
{
    make_runtime("crowd", CROWD);
    actors[3000].busy = 0.99;
    top_start(80, 24, "", "");
    await("^▶actor-3000 .*bottleneck");
    press("2");
    press("G");
    await("4096 actors  ↑ 4077  ↓ 0 (.*\n)+▶actor-4095 ");
    press("PPage");
    press("k");
    await("^▶actor-4075 ");
    press("g");
    await("^▶actor-0 ");
    press("Escape");
    await("^▶actor-3000 ");
    finish();
}

Test(made_up, prefers_a_live_runtime_and_turns_to_the_others)
{
    top_start(80, 24, "", "");
    await("waiting for a runtime to start");
    make_runtime("a-dead", 1);
    abandon(file);
    while_waiting = NULL;
    await("a-dead +dead");
    int damaged = creat(stats_path("c-damaged").text, 0600);
    MUST(damaged < 0 || close(damaged));
    make_runtime("b-live", 1);
    await("b-live \\[2/3\\] +running");
    press("]");
    await("c-damaged \\[3/3\\]\n unreadable(.*\n)+.*damaged");
    press("]");
    await("a-dead \\[1/3\\] +dead");
    finish();
}

Test(made_up, frozen_figures_stay)
{
    make_pipeline();
    top_start(80, 24, "", "--refresh 20");
    await("parse +6.30 k");
    press("Space");
    await("frozen");
    actors[PARSE].rate = 9900;
    publish_pipeline();
    sleep_ns(200 * MILLISECOND);
    await("parse +6.30 k");
    press("Space");
    await("parse +9.90 k");
    finish();
}
