/* The screen, and `rkctl profile`, for a running pipeline of three stages. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#include "pace.h"
#include "support/support.h"
#include "tmux.h"

extern const rk_module paced_module;

TestSuite(live, .init = top_set_up, .fini = top_tear_down);

enum { STAGES = 3, CAPACITY = 15, MOST_TIMES = 1 << 16 };

static rk_runtime *runtime;
static rk_actor *stages[STAGES];
static rk_sender *sender;
static rk_receiver *receiver;

static atomic_bool is_sending, is_reading;
static pthread_t sending, reading;
static uint64_t handler_times[MOST_TIMES]; /* as the middle stage measured itself */
static size_t time_count;

static void open_pipeline(uint64_t middle_ns)
{
    static const char *const names[STAGES] = { "first", "middle", "last" };
    runtime = open_runtime(&paced_module, &(rk_runtime_opts){ .name = "line", .workers = 1 });
    for (int at = 0; at < STAGES; at++) {
        pace params = { at == 1 ? middle_ns : 0 };
        stages[at] = spawn_actor(
            runtime, "paced",
            &(rk_actor_opts){ .name = names[at], .params = &params, .params_size = sizeof params });
        if (at)
            MUST(rk_connect(stages[at - 1], stages[at],
                            &(rk_connect_opts){ sizeof(rk_connect_opts), .capacity = CAPACITY }));
    }
    sender = open_sender(stages[0], &(rk_sender_opts){ .capacity = CAPACITY, .name = "feed" });
    receiver = open_receiver(stages[2], &(rk_receiver_opts){ .name = "drain" });
    MUST(rk_start(runtime));
}

static void *keep_sending(void *unused)
{
    for (uint64_t message = 0; is_sending;)
        (void)rk_send(sender, 0, &message, sizeof message, 50 * MILLISECOND); /* or tries again */
    return unused;
}

static void *keep_reading(void *unused)
{
    for (uint64_t ns; is_reading;)
        if (rk_recv(receiver, &ns, sizeof ns, NULL, 50 * MILLISECOND) == 0 &&
            time_count < MOST_TIMES)
            handler_times[time_count++] = ns;
    return unused;
}

static void start(pthread_t *thread, atomic_bool *goes_on, void *(*body)(void *))
{
    *goes_on = true;
    MUST(pthread_create(thread, NULL, body, NULL));
}

static void stop(pthread_t thread, atomic_bool *goes_on)
{
    *goes_on = false;
    MUST(pthread_join(thread, NULL));
}

static void pass(int count)
{
    for (uint64_t message = 0; count-- > 0;) {
        MUST(rk_send(sender, 0, &message, sizeof message, PATIENCE));
        receive(receiver, &message, sizeof message);
    }
    MUST(rk_drain(stages[2], PATIENCE));
}

static int by_size(const void *one, const void *other)
{
    uint64_t a = *(const uint64_t *)one, b = *(const uint64_t *)other;
    return (a > b) - (a < b);
}

static double awaited_ms(void)
{
    char *unit;
    double value = strtod(awaited_group(), &unit);
    return strstr(unit, "us") ? value / 1000 : value;
}

/* A loaded machine makes the handler take longer, so the upper bounds are what it measured. */
Test(live, a_handler_of_1_ms_shows_as_1_ms_and_as_the_bottleneck)
{
    open_pipeline(MILLISECOND);
    top_start(80, 24, "", "line");
    await("idle: no messages");
    start(&sending, &is_sending, keep_sending);
    start(&reading, &is_reading, keep_reading);
    const char *screen = await("^▶.*middle .* (9[0-9]|100)% .*% +[0-9.]+ [mu]s ◀ bottleneck$");
    expect_on(screen, "middle .*% +([0-9.]+ [mu]s) ◀");
    double mean_ms = awaited_ms();
    expect_on(screen, "bottleneck: middle is busy");
    expect_not_on(screen, "(first|last|drain) .*◀");

    stop(sending, &is_sending);
    screen = await("idle: no messages");
    stop(reading, &is_reading);
    expect_not_on(screen, "bottleneck");
    expect_on(screen, "handler middle");
    expect_on(screen, "^ all p50 ([0-9.]+[mu]s)");
    double median_ms = awaited_ms();

    qsort(handler_times, time_count, sizeof *handler_times, by_size);
    size_t upper_quartile = time_count * 3 / 4;
    cr_expect(median_ms >= 0.98 && median_ms <= 1.1e-6 * (double)handler_times[upper_quartile],
              "the median shows as %g ms", median_ms);
    double longest_ms = 1e-6 * (double)actor_stats(stages[1]).processing.max_ns;
    cr_expect(mean_ms >= 0.98 && mean_ms <= 1.03 * longest_ms, "the mean shows as %g ms", mean_ms);
    top_quit();
    MUST(rk_close(runtime));
}

Test(live, a_receiver_that_does_not_read_is_the_bottleneck)
{
    open_pipeline(0);
    start(&sending, &is_sending, keep_sending);
    top_start(80, 24, "", "");
    const char *screen = await("drain +0 .*100% +◀ bottleneck$");
    expect_on(screen, "bottleneck: drain reads too slowly");
    expect_not_on(screen, "(first|middle|last) .*◀");
    stop(sending, &is_sending);
    top_quit();
    MUST(rk_close(runtime));
}

Test(live, keys_switch_and_reset_the_profiler)
{
    open_pipeline(100 * MICROSECOND);
    top_start(80, 24, "", "");
    await("drain");
    press("g");
    press("j");
    press("j");
    press("p");
    await("tiles middle, profiler on");
    cr_expect(actor_stats(stages[1]).profiled && !actor_stats(stages[0]).profiled);
    pass(25);
    const char *screen = await("count +25 +0 +0");
    expect_on(
        screen,
        "slowest +3,7 (.*\n)+ elements +2.50 k .*\n operations +25.0 k .*\n intensity +2.50 ");
    press("r");
    await("No tiles yet");
    press("p");
    await("tiles middle, profiler off");
    top_quit();
    MUST(rk_close(runtime));
}

static bool shows_count(json_int_t count)
{
    json_t *macro =
        json_at(rkctl("profile", "line", "middle", "show", "--json").json, "actors.0.macro");
    sleep_ns(50 * MILLISECOND);
    return json_integer_value(json_object_get(macro, "count")) == count;
}

Test(live, rkctl_profile_does_the_same_without_a_screen)
{
    open_pipeline(100 * MICROSECOND);
    pass(3);
    WAIT_UNTIL(strstr(rkctl("profile", "line", "show").out, "last: profiler off, no tiles\n"));
    MUST(rkctl("profile", "line", "on").code);
    MUST(rkctl("profile", "line", "first", "off").code);
    cr_expect(!actor_stats(stages[0]).profiled && actor_stats(stages[2]).profiled);
    pass(10);
    WAIT_UNTIL(shows_count(10));
    json_t *json = rkctl("profile", "line", "middle", "show", "--json").json;
    cr_expect_geq(json_integer_value(json_at(json, "actors.0.macro.min_ns")), 98 * MICROSECOND);
    cr_expect_eq(json_real_value(json_at(json, "actors.0.macro.intensity")), 2.5);
    cr_expect(json_is_null(json_at(json, "actors.0.micro")));
    const char *table = rkctl("profile", "line", "middle", "show").out;
    expect_on(table, "^middle: profiler on\n +MACRO +MIDI +MICRO\n  count +10 +0 +0$");

    MUST(rk_stop(stages[0]));
    MUST(rkctl("profile", "line", "reset").code);
    WAIT_UNTIL(shows_count(0));
    MUST_EQUAL(rkctl("profile", "line", "nobody", "on").code, 3);
    MUST_EQUAL(rkctl("profile", "line", "nobody", "show").code, 3);
    MUST_EQUAL(rkctl("profile", "nothing", "on").code, 3);
    MUST_EQUAL(rkctl("profile", "line", "middle").code, 2);
    MUST_EQUAL(rkctl("profile", "line", "on", "--json").code, 2);
    MUST(rk_close(runtime));
}

static pid_t start_other_process(void)
{
    struct path program = beside_tests("top-idler");
    pid_t child = fork_child();
    if (child == 0) {
        execl(program.text, program.text, (char *)NULL);
        _exit(127);
    }
    return child;
}

Test(live, a_runtime_may_start_late_stop_die_and_return)
{
    top_start(80, 24, "", "line");
    await("line\n waiting for it to start");
    pid_t child = start_other_process();
    await("line +running(.*\n)+▶paced +0 .* 0% ");
    MUST(kill(child, SIGSTOP));
    await("line +silent.*\n last figures, from [0-9.]+ s ago(.*\n)+▶paced +- [^%]*$");
    press("p");
    await("asking the runtime");
    press("1");
    await("handler paced");
    kill_child(child);
    await("line +dead(.*\n)+▶paced +- .* dead$");
    child = start_other_process();
    await("line +running(.*\n)+▶paced +0 ");
    kill_child(child);
    top_quit();
}
