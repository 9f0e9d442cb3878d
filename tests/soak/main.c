/* rk-soak SECONDS [FAULT] exits with 0 if nothing was lost, doubled, reordered or damaged, and
 * nothing grew. rk-soak --find-gpu exits with 0 if there is a GPU. */
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "soak.h"

extern const rk_module soak_module;

enum { MOVES_PER_CYCLE = 4, REPORT_SECONDS = 60, LONGEST_SECONDS = 30 * 24 * 3600 };

static const char *const fault_names[FAULTS] = {
    "none", "loss", "lost-end", "duplicate", "reordering", "damage", "memory", "descriptors"
};

void fail(const char *format, ...)
{
    char sentence[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    printf("FAILED: %s\n", sentence);
    _exit(1); /* other threads are still at work */
}

void nap(int64_t ns)
{
    struct timespec left = { ns / RK_SECOND, ns % RK_SECOND };
    while (nanosleep(&left, &left) && errno == EINTR)
        continue;
}

/* A failover would hide a kernel that crashes. */
static void fail_at_errors(void *context, rk_log_level level, const char *sentence)
{
    (void)context;
    if (level == RK_LOG_ERROR)
        fail("%s", sentence);
}

static rk_runtime_stats open_runtime(struct soak *soak, const char *name)
{
    rk_runtime_stats about = RK_INIT(rk_runtime_stats);
    MUST(rk_open(&soak_module,
                 RK_OPTS(rk_runtime_opts, .name = name, .workers = 2, .deadline_ns = PATIENCE,
                         .log = fail_at_errors),
                 &soak->runtime));
    MUST(rk_get_runtime_stats(soak->runtime, &about));
    return about;
}

static void spawn_stages(struct soak *soak)
{
    for (uint32_t at = 0; at < 2; at++)
        MUST(rk_spawn(soak->runtime, "digest",
                      RK_OPTS(rk_actor_opts, .name = at ? "second" : "first",
                              .keys = 2 * (uint64_t)KEYS, .shards = 2 - at),
                      &soak->stages[at]));
    MUST(rk_connect(soak->stages[0], soak->stages[1],
                    RK_OPTS(rk_connect_opts, .capacity = CAPACITY)));
}

static void plant_leak(enum fault fault)
{
    static void *volatile leaked;
    if (fault == MEMORY && !(leaked = malloc(64 << 10)))
        fail("out of memory");
    if (fault == DESCRIPTORS && open("/dev/null", O_RDONLY | O_CLOEXEC) < 0)
        fail("cannot open /dev/null: %m");
}

/* A cycle goes through all four placements of the stages, and ends where it began. */
static uint64_t run_cycles(struct soak *soak, int64_t duration_ns, rk_backend backend,
                           struct usage *usage)
{
    const bool has_gpu = backend != RK_BACKEND_SIMD;
    int64_t period_ns = duration_ns / LEAST_SAMPLES / MOVES_PER_CYCLE, minutes = 0;
    uint64_t moves = 0;
    while (rk_now_ns() - soak->began < duration_ns || usage->count < LEAST_SAMPLES) {
        for (int step = 0; step < MOVES_PER_CYCLE; step++, moves += has_gpu) {
            nap(period_ns < 250 * RK_MS ? period_ns : 250 * RK_MS);
            if (has_gpu)
                MUST(rk_move(soak->stages[step % 2], step < 2 ? RK_BACKEND_SIMD : backend));
        }
        visit(soak);
        check_watchers();
        plant_leak(soak->fault);
        sample_usage(usage);
        if ((rk_now_ns() - soak->began) / RK_SECOND / REPORT_SECONDS > minutes)
            printf("%lld min: %llu messages checked, %lld KiB resident\n", (long long)++minutes,
                   (unsigned long long)soak->checkers->checked,
                   (long long)usage->samples[usage->count - 1][RESIDENT] >> 10);
    }
    return moves;
}

static void check_counts(rk_actor *stage, uint64_t messages)
{
    rk_actor_stats stats = RK_INIT(rk_actor_stats);
    MUST(rk_get_actor_stats(stage, &stats));
    if (stats.messages_offered != messages || stats.block.messages_processed != messages)
        fail("of %llu messages, '%s' counts %llu as offered and %llu as processed",
             (unsigned long long)messages, stats.name, (unsigned long long)stats.messages_offered,
             (unsigned long long)stats.block.messages_processed);
}

static void run(struct soak *soak, double seconds)
{
    static struct usage usage;
    struct watcher watchers[WATCHERS];
    char name[RK_NAME_SIZE];
    snprintf(name, sizeof name, "soak-%d", (int)getpid());
    fork_watchers(watchers, name);
    rk_runtime_stats about = open_runtime(soak, name);
    bool has_gpu = about.backend != RK_BACKEND_SIMD;
    printf("%s runs for %g s on SIMD workers%s%s\n", name, seconds,
           has_gpu ? " and " : "; without a GPU, nothing moves", about.device);
    spawn_stages(soak);
    start_traffic(soak);
    start_watchers(watchers);
    uint64_t moves = run_cycles(soak, (int64_t)(seconds * 1e9), about.backend, &usage);
    finish_watchers(watchers);
    uint64_t messages = finish_traffic(soak);
    check_counts(soak->stages[0], messages);
    check_counts(soak->stages[1], messages);
    int64_t elapsed_ns = rk_now_ns() - soak->began, used_ns = cpu_ns() - soak->cpu_before;
    MUST(rk_close(soak->runtime));
    judge_usage(&usage, "the program");
    printf("Passed: %llu messages, each checked by %d receivers, and %llu moves, in %.0f s on "
           "%.0f%% of a core\n",
           (unsigned long long)messages, RECEIVERS, (unsigned long long)moves,
           (double)elapsed_ns / 1e9, 100 * (double)used_ns / (double)elapsed_ns);
}

int main(int count, char **arguments)
{
    static struct soak soak;
    char *end = NULL;
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (count == 2 && !strcmp(arguments[1], "--find-gpu")) {
        bool has_gpu = open_runtime(&soak, NULL).backend != RK_BACKEND_SIMD;
        MUST(rk_close(soak.runtime));
        return !has_gpu;
    }
    double seconds = count > 1 ? strtod(arguments[1], &end) : 0;
    while (count > 2 && soak.fault < FAULTS && strcmp(arguments[2], fault_names[soak.fault]) != 0)
        soak.fault++;
    if (!(seconds > 0 && seconds <= LONGEST_SECONDS) || *end || count > 3 || soak.fault == FAULTS) {
        fprintf(stderr, "Usage: rk-soak SECONDS [FAULT], for up to %d seconds\n", LONGEST_SECONDS);
        return 2;
    }
    run(&soak, seconds);
    return 0;
}
