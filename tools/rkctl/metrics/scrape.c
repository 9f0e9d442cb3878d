/* The metrics of runtimes as wholes. */
#include "scrape.h"

#include <errno.h>
#include <stdlib.h>

#include "text.h"

#define STALE_NS INT64_C(2000000000)

struct visit {
    const struct scraper *scraper;
    struct series machine;
};

static void put_state(const struct series *runtime, const char *state, bool is_up)
{
    put_count(runtime, FAMILY_runtime_up, is_up);
    for (rk_state each = RK_RUNNING; each <= RK_DEAD; each++)
        put_choice(runtime, FAMILY_runtime_state, "state", rk_state_name(each), state);
    put_choice(runtime, FAMILY_runtime_state, "state", "unreadable", state);
    put_choice(runtime, FAMILY_runtime_state, "state", "absent", state);
}

static int unpack(struct copy *copy)
{
    int status = rk_stats_runtime(copy->stats, &copy->runtime);
    if (status)
        return status;
    copy->actors = must_have(calloc(copy->runtime.actors + 1, sizeof *copy->actors));
    copy->links = must_have(calloc((size_t)copy->runtime.links + 1, sizeof *copy->links));
    for (size_t at = 0; status == 0 && at < copy->runtime.actors; at++) {
        copy->actors[at].size = sizeof *copy->actors;
        status = rk_stats_actor(copy->stats, at, &copy->actors[at]);
    }
    for (size_t at = 0; status == 0 && at < copy->runtime.links; at++) {
        copy->links[at].size = sizeof *copy->links;
        status = rk_stats_link(copy->stats, at, &copy->links[at]);
    }
    return status;
}

static void put_living(const struct series *series, const struct copy *copy)
{
    const rk_runtime_stats *runtime = &copy->runtime;
    struct series info = with_label(series, "backend", rk_backend_name(runtime->backend));
    info = with_label(&info, "isa", runtime->isa);
    info = with_label(&info, "residency", runtime->residency);
    info = with_number(&info, "pid", (uint64_t)runtime->pid);
    put_count(&info, FAMILY_runtime_info, 1);
    put_seconds(series, FAMILY_runtime_uptime_seconds, (uint64_t)runtime->uptime_ns);
    put_count(series, FAMILY_runtime_max_workers, runtime->workers);

    rk_event newest = { .size = sizeof newest };
    if (!runtime->events || rk_stats_event(copy->stats, runtime->events - 1, &newest) == 0)
        put_count(series, FAMILY_runtime_events_total, newest.number);
    put_actors(series, copy);
    put_links(series, copy);
    put_kernels(series, copy->stats);
}

static void put_readable(const struct series *series, struct copy *copy)
{
    const rk_runtime_stats *runtime = &copy->runtime;
    int64_t now = rk_now_ns();
    uint64_t age_ns =
        now > runtime->collected_ns ? (uint64_t)now - (uint64_t)runtime->collected_ns : 0;
    copy->is_fresh = age_ns < STALE_NS;
    put_state(series, rk_state_name(runtime->state), runtime->state != RK_DEAD);
    put_count(series, FAMILY_runtime_ready, runtime->ready);
    put_seconds(series, FAMILY_runtime_stats_age_seconds, age_ns);
    /* A dead runtime's last figures would pass for present ones. */
    if (runtime->state != RK_DEAD)
        put_living(series, copy);
}

static int put_runtime(void *context, const char *name)
{
    const struct visit *visit = context;
    rk_stats *stats;
    int status = rk_stats_read(name, &stats);
    if (status == -ENOENT && !visit->scraper->name) /* it has closed since it was listed */
        return 0;

    struct series series = with_label(&visit->machine, "runtime", name);
    struct copy copy = { .stats = stats, .runtime.size = sizeof copy.runtime };
    bool is_absent = status == -ENOENT;
    if (status == 0)
        status = unpack(&copy);
    if (status == 0)
        put_readable(&series, &copy);
    else
        put_state(&series, is_absent ? "absent" : "unreadable", false);
    if (status && visit->scraper->complains)
        complain("%s", rk_last_error());
    free(copy.links);
    free(copy.actors);
    rk_stats_free(stats);
    return 0;
}

char *scrape(const struct scraper *scraper)
{
    struct page page = { 0 };
    struct visit visit = { scraper, { .page = &page } };
    struct series build = with_label(&visit.machine, "version", rk_version());
    put_count(&build, FAMILY_exporter_build_info, 1);
    if (scraper->name) {
        put_runtime(&visit, scraper->name);
    } else {
        int status = rk_stats_list(put_runtime, &visit);
        if (status && scraper->complains)
            complain("%s", rk_last_error());
        put_count(&visit.machine, FAMILY_exporter_listing_success, status == 0);
    }
    if (scraper->monitor)
        put_devices(&visit.machine, scraper->monitor);
    return page_finish(&page);
}
