/* rkctl status, for people. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "attached.h"
#include "clocks.h"
#include "status.h"
#include "table.h"
#include "text.h"

#define OLD_FIGURES_NS INT64_C(2000000000)

enum { EVENTS_SHOWN = 8, ATTACHED_SHOWN = 32 };

static void add_latency(struct table *table, const rk_latency *latency, uint64_t ns)
{
    table_add(table, "%s", latency->samples ? duration_figure((double)ns).text : "-");
}

static void add_actor(struct table *table, const rk_actor_stats *actor, bool dead, bool old)
{
    const rk_telemetry *block = &actor->block;
    table_add(table, "%s", actor->name);
    table_add(table, "%s", actor->device);
    table_add(table, "%s", dead ? "dead" : rk_actor_state_name(actor->state));
    table_add(table, "%" PRIu64, block->messages_processed);
    /* A rate from before the silence would suggest that messages still flow. */
    table_add(table, "%s", old ? "-" : count_figure(actor->rate).text);
    table_add(table, "%" PRIu32, block->input_queue_depth);
    table_add(table, "%" PRIu32, block->output_queue_depth);
    table_add(table, "%" PRIu64, block->messages_dropped);
    if (block->last_error)
        table_add(table, "%" PRIu64 " (code %" PRIu32 ")", actor->messages_failed,
                  block->last_error);
    else
        table_add(table, "%" PRIu64, actor->messages_failed);
    add_latency(table, &actor->latency, actor->latency.p50_ns);
    add_latency(table, &actor->latency, actor->latency.p99_ns);
    add_latency(table, &actor->latency, actor->latency.max_ns);
}

static void print_actors(const struct surveyed *found, bool old)
{
    static const struct column columns[] = {
        { "ACTOR" },        { "DEVICE" },    { "STATE" },     { "PROCESSED", true },
        { "MSG/S", true },  { "IN", true },  { "OUT", true }, { "DROPS", true },
        { "ERRORS", true }, { "P50", true }, { "P99", true }, { "MAX", true },
    };
    if (found->runtime.actors == 0) {
        puts("  no actors");
        return;
    }
    struct table table = table_start(columns, sizeof columns / sizeof *columns);
    for (size_t at = 0; at < found->runtime.actors; at++)
        add_actor(&table, &found->actors[at], found->runtime.state == RK_DEAD, old);
    table_finish(&table);
}

static void print_clocks(const struct surveyed *found)
{
    static const struct column columns[] = {
        { "ACTOR" }, { "CLOCK" }, { "HELD BY" }, { "LATE", true }
    };
    if (!count_clocks(found->actors, found->runtime.actors))
        return;
    struct table table = table_start(columns, sizeof columns / sizeof *columns);
    for (size_t at = 0; at < found->runtime.actors; at++) {
        const rk_actor_stats *actor = &found->actors[at];
        if (!has_clock(actor))
            continue;
        char *holder = holder_text(actor);
        table_add(&table, "%s", actor->name);
        table_add(&table, "%s", clock_figure(actor->clock).text);
        table_add(&table, "%s", holder);
        table_add(&table, "%" PRIu64, actor->messages_late);
        free(holder);
    }
    table_finish(&table);
}

static void print_mishaps(const rk_actor_stats *actor)
{
    if (actor->restarts)
        print_line("  %s: restarted %" PRIu64 " time%s", actor->name, actor->restarts,
                   actor->restarts == 1 ? "" : "s");
    if (actor->state == RK_ACTOR_STALLED && actor->has_key_in_hand)
        print_line("  %s: its handler has not returned for key %" PRIu64, actor->name,
                   actor->key_in_hand);
    if (actor->cause[0])
        print_line("  %s: failed: %s", actor->name, actor->cause);
}

static void print_attached(const struct surveyed *found)
{
    static const struct column columns[] = {
        { "ATTACHED PID", true }, { "HANDLE" }, { "KIND" }, { "ACTOR" }, { "PORT", true }
    };
    size_t count;
    struct attached *list = attached_list(found, &count);
    if (count) {
        struct table table = table_start(columns, sizeof columns / sizeof *columns);
        for (size_t at = 0; at < count && at < ATTACHED_SHOWN; at++) {
            table_add(&table, "%" PRId64, list[at].pid);
            table_add(&table, "%s", list[at].name);
            table_add(&table, "%s", list[at].kind);
            table_add(&table, "%s", list[at].actor);
            table_add(&table, "%" PRIu32, list[at].port);
        }
        table_finish(&table);
    }
    if (count > ATTACHED_SHOWN)
        print_line("  and %zu more attached; --json lists them all", count - ATTACHED_SHOWN);
    free(list);
}

static void print_event(const rk_event *event)
{
    char when[32] = "?";
    struct tm parts;
    time_t seconds = (time_t)(event->unix_ns / 1000000000);
    if (gmtime_r(&seconds, &parts))
        strftime(when, sizeof when, "%Y-%m-%dT%H:%M:%SZ", &parts);
    print_line("    %s  %-8s  %s", when, rk_event_kind_name(event->kind), event->text);
}

static void print_events(const struct surveyed *found)
{
    size_t count = found->runtime.events, first = count > EVENTS_SHOWN ? count - EVENTS_SHOWN : 0;
    if (count == 0)
        return;
    if (found->events[first].number > 1)
        print_line("  events, the last %zu of %" PRIu64 ":", count - first,
                   found->events[count - 1].number);
    else
        print_line("  events:");
    for (size_t at = first; at < count; at++)
        print_event(&found->events[at]);
}

static void print_runtime(const struct surveyed *found)
{
    const rk_runtime_stats *runtime = &found->runtime;
    char place[2 * RK_NAME_SIZE];
    if (runtime->backend != RK_BACKEND_SIMD)
        snprintf(place, sizeof place, "%s, %s", runtime->device, runtime->residency);
    else
        snprintf(place, sizeof place, "%s, up to %" PRIu32 " worker%s", runtime->isa,
                 runtime->workers, runtime->workers == 1 ? "" : "s");
    print_line("%s: %s, pid %" PRId32 ", up %s, %s (%s)", runtime->name,
               rk_state_name(runtime->state), runtime->pid,
               duration_figure((double)runtime->uptime_ns).text, rk_backend_name(runtime->backend),
               place);
    if (!runtime->ready && runtime->reason[0])
        print_line("  not ready: %s", runtime->reason);
    if (runtime->fallback[0])
        print_line("  fallback: %s", runtime->fallback);
    if (runtime->notes[0])
        print_line("  note: %s", runtime->notes);

    int64_t age_ns = rk_now_ns() - runtime->collected_ns;
    bool old = runtime->state == RK_DEAD || age_ns >= OLD_FIGURES_NS;
    if (old && age_ns >= 0)
        print_line("  last figures, from %s ago:", duration_figure((double)age_ns).text);
    print_actors(found, old);
    print_clocks(found);
    for (size_t at = 0; at < runtime->actors; at++)
        print_mishaps(&found->actors[at]);
    print_attached(found);
    print_events(found);
}

void status_print_table(const struct survey *survey)
{
    for (size_t at = 0; at < survey->count; at++) {
        const struct surveyed *found = &survey->runtimes[at];
        if (at)
            putchar('\n');
        if (found->error)
            print_line("%s: unreadable", found->runtime.name);
        else
            print_runtime(found);
    }
}
