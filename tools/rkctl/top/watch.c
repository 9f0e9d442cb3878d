#include "top/watch.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "text.h"

#define LIST_NS RK_SECOND
#define SHORTEST_PAUSE_NS (50 * RK_MS) /* the file changes every 100 ms */
#define LONGEST_PAUSE_NS (2 * RK_SECOND)

/* A large file is read less often, so that reading takes about a fiftieth of a core. */
enum { PAUSE_PER_COST = 50 };

static int64_t own_cpu_ns(void)
{
    struct timespec time;
    return clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time) ? 0
                                                         : time.tv_sec * RK_SECOND + time.tv_nsec;
}

static void show(struct watch *watch, const char *name)
{
    snprintf(watch->name, sizeof watch->name, "%s", name);
    sample_free(&watch->sample);
    history_free(&watch->history);
    graph_free(&watch->graph);
    watch->stays = false;
    watch->next_sample_ns = 0;
}

void watch_open(struct watch *watch, const char *wanted)
{
    rk_monitor_opts opts = { .size = sizeof opts, .preset = RK_MONITOR_LOW_OVERHEAD };
    *watch = (struct watch){ .wanted = wanted, .bottlenecks.worst = NONE };
    show(watch, wanted ? wanted : "");
    if (rk_monitor_open(&opts, &watch->monitor) != 0) {
        watch->monitor = NULL;
        snprintf(watch->device_note, sizeof watch->device_note, "%s", rk_last_error());
    }
}

static int add_name(void *context, const char *name)
{
    struct watch *watch = context;
    watch->names = must_have(reallocarray(watch->names, watch->name_count + 1, RK_NAME_SIZE));
    snprintf(watch->names[watch->name_count++], RK_NAME_SIZE, "%s", name);
    return 0;
}

size_t watch_position(const struct watch *watch)
{
    size_t at = 0;
    while (at < watch->name_count && strcmp(watch->names[at], watch->name) != 0)
        at++;
    return at;
}

static bool is_alive(const char *name)
{
    rk_stats *file;
    rk_runtime_stats runtime = { .size = sizeof runtime };
    if (rk_stats_read(name, &file) != 0)
        return false;
    bool alive = rk_stats_runtime(file, &runtime) == 0 && runtime.state != RK_DEAD;
    rk_stats_free(file);
    return alive;
}

static void choose_runtime(struct watch *watch)
{
    watch->name_count = 0;
    int status = rk_stats_list(add_name, watch);
    if (!watch->name[0])
        snprintf(watch->problem, sizeof watch->problem, "%s", status ? rk_last_error() : "");
    bool is_listed = watch_position(watch) < watch->name_count;
    if (is_listed && watch->stays)
        return;
    for (size_t at = 0; at < watch->name_count; at++)
        if (is_alive(watch->names[at])) {
            show(watch, watch->names[at]);
            return;
        }
    if (!is_listed)
        show(watch, watch->name_count ? watch->names[0] : "");
}

static void take_sample(struct watch *watch, int64_t now_ns)
{
    int status = sample_take(&watch->sample, watch->name);
    snprintf(watch->problem, sizeof watch->problem, "%s",
             status && status != -ENOENT ? rk_last_error() : "");
    if (status == 0) {
        watch->stays |= watch->sample.runtime.state != RK_DEAD;
        history_add(&watch->history, &watch->sample, now_ns);
    }
    struct graph before = watch->graph;
    watch->graph = graph_of(&watch->sample);
    watch->bottlenecks = bottlenecks_mark(&watch->graph, &watch->sample, &before);
    graph_free(&before);
}

static void read_devices(struct watch *watch)
{
    const char *note = rk_monitor_poll(watch->monitor) ? rk_last_error() : NULL;
    snprintf(watch->device_note, sizeof watch->device_note, "%s",
             note ? note : rk_monitor_note(watch->monitor));
    size_t count = rk_monitor_devices(watch->monitor);
    watch->devices = must_have(reallocarray(watch->devices, count + 1, sizeof *watch->devices));
    watch->device_count = 0;
    for (size_t at = 0; at < count; at++) {
        rk_device_reading *reading = &watch->devices[watch->device_count];
        reading->size = sizeof *reading;
        watch->device_count += rk_monitor_read(watch->monitor, at, 0, reading) == 0;
    }
}

void watch_update(struct watch *watch, int64_t now_ns)
{
    if (!watch->wanted && now_ns >= watch->next_list_ns) {
        choose_runtime(watch);
        watch->next_list_ns = now_ns + LIST_NS;
    }
    if (!watch->name[0])
        watch->bottlenecks = (struct bottlenecks){ 0, NONE };
    if (watch->name[0] && now_ns >= watch->next_sample_ns) {
        int64_t began_ns = own_cpu_ns();
        take_sample(watch, now_ns);
        int64_t pause_ns = PAUSE_PER_COST * (own_cpu_ns() - began_ns);
        pause_ns = pause_ns < SHORTEST_PAUSE_NS ? SHORTEST_PAUSE_NS : pause_ns;
        watch->next_sample_ns =
            now_ns + (pause_ns < LONGEST_PAUSE_NS ? pause_ns : LONGEST_PAUSE_NS);
    }
    if (watch->monitor)
        read_devices(watch);
}

void watch_turn(struct watch *watch, int step)
{
    size_t count = watch->name_count;
    if (count < 2)
        return;
    show(watch, watch->names[(watch_position(watch) + (step > 0 ? 1 : count - 1)) % count]);
    watch->stays = true;
}

void watch_close(struct watch *watch)
{
    show(watch, "");
    rk_monitor_close(watch->monitor);
    free(watch->devices);
    free(watch->names);
}
