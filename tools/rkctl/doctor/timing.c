/* Measurements: the GPU's timer, the bus, round trips and the gaps in a heartbeat. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "checks.h"
#include "child.h"
#include "gpu.h"
#include "text.h"

static json_int_t per_round(const uint64_t *total_ns)
{
    return (json_int_t)(probe_read(total_ns) / TIMING_ROUNDS);
}

void check_timing(const char *variant, int device)
{
    (void)variant;
    gpu_open(device, CONTEXT_PRIMARY);
    struct probe probe = probe_new(NULL);
    for (int run = 0; run < 2; run++) { /* the first warms the clocks and the address caches */
        probe_start(&probe, "probe_timing", 1, PROBE_LIMIT_NS, 0);
        probe_stop(&probe);
    }
    const struct probe_results *results = &probe.page->results;
    json_int_t step_ns = (json_int_t)probe_read(&results->timer_step_ns);
    json_int_t read_ns = per_round(&results->reads_ns), store_ns = per_round(&results->stores_ns);
    json_int_t fence_ns = per_round(&results->fences_ns);
    if (step_ns == 0)
        conclude(VERDICT_PROBLEM, NULL, REMEDY_REPORT,
                 "the GPU's timer stands still, so a lease would never end");
    conclude(VERDICT_OK,
             json_pack("{s:I, s:I, s:I, s:I}", "timer_step_ns", step_ns, "host_read_ns", read_ns,
                       "store_ns", store_ns, "store_and_fence_ns", fence_ns),
             NULL, "timer step %s; host read %s; host store %s, or %s with a system fence",
             duration_figure((double)step_ns).text, duration_figure((double)read_ns).text,
             duration_figure((double)store_ns).text, duration_figure((double)fence_ns).text);
}

static int ascending(const void *one, const void *other)
{
    int64_t a = *(const int64_t *)one, b = *(const int64_t *)other;
    return (a > b) - (a < b);
}

/* Each block polls its own doorbell in host memory, and the host rings them in turn. */
static json_t *time_round_trips(struct probe *probe, unsigned pollers, FILE *text)
{
    enum { MOST_TRIPS = 50000 };
    static int64_t trips_ns[MOST_TRIPS];
    probe_start(probe, "probe_echo", pollers, PROBE_LIMIT_NS, 0);
    for (unsigned block = 0; block < pollers; block++)
        probe_round_trip(probe, block, 1);

    size_t trips = 0;
    int64_t now_ns = rk_now_ns(), end_ns = now_ns + 300 * NS_PER_MS;
    for (; trips < MOST_TRIPS && now_ns < end_ns; trips++) {
        int64_t start_ns = now_ns;
        probe_round_trip(probe, trips % pollers, trips + 2);
        now_ns = rk_now_ns();
        trips_ns[trips] = now_ns - start_ns;
    }
    probe_stop(probe);

    qsort(trips_ns, trips, sizeof *trips_ns, ascending);
    json_int_t p50 = trips_ns[trips / 2], p99 = trips_ns[trips * 99 / 100];
    json_int_t max = trips_ns[trips - 1];
    fprintf(text, "; %u: %s, %s, %s", pollers, duration_figure((double)p50).text,
            duration_figure((double)p99).text, duration_figure((double)max).text);
    return json_pack("{s:i, s:i, s:I, s:I, s:I}", "pollers", (int)pollers, "trips", (int)trips,
                     "p50_ns", p50, "p99_ns", p99, "max_ns", max);
}

void check_round_trip(const char *variant, int device)
{
    static const int crowds[] = { 1, 8, MOST_POLLERS };
    (void)variant;
    gpu_open(device, CONTEXT_PRIMARY);
    struct probe probe = probe_new(NULL);
    int per_sm;
    void *echo = gpu_kernel("probe_echo");
    MUST_CUDA(cuOccupancyMaxActiveBlocksPerMultiprocessor, &per_sm, echo, 1, 0);
    int room = per_sm * gpu_attribute(ATTRIBUTE_SMS);
    if (room < 1)
        conclude(VERDICT_PROBLEM, NULL, REMEDY_REPORT, "the GPU has room for no block");

    char *figures;
    size_t length;
    FILE *text = must_have(open_memstream(&figures, &length));
    json_t *runs = must_have(json_array());
    for (size_t at = 0; at < sizeof crowds / sizeof *crowds; at++)
        json_add(runs, time_round_trips(&probe, crowds[at] < room ? crowds[at] : room, text));
    must_have(fclose(text) == 0 ? figures : NULL);
    conclude(VERDICT_OK, json_pack("{s:o}", "runs", runs), NULL,
             "p50, p99 and max by number of pollers%s", figures);
}

/* Returns the longest that the host saw no beat for. That includes its own time off the CPU. */
static int64_t listen_to_heartbeat(struct probe *probe)
{
    const uint64_t *beat = probe->page->device.bells[0].words;
    probe_start(probe, "probe_spin", 1, PROBE_LIMIT_NS, SPIN_UNTIL_STOPPED);
    int64_t last_ns = rk_now_ns(), end_ns = last_ns + 800 * NS_PER_MS, longest_ns = 0;
    while (last_ns < end_ns) {
        probe_await(probe, beat, probe_read(beat) + 1);
        int64_t now_ns = rk_now_ns();
        if (now_ns - last_ns > longest_ns)
            longest_ns = now_ns - last_ns;
        last_ns = now_ns;
    }
    probe_stop(probe);
    return longest_ns;
}

void check_heartbeat(const char *variant, int device)
{
    bool shared = strcmp(variant, "shared") == 0;
    gpu_open(device, CONTEXT_PRIMARY);
    struct probe probe = probe_new(NULL);
    struct child neighbour = { 0 };
    if (shared) {
        announce_step("starting a second process on the GPU");
        neighbour = child_start("occupy/stay", device);
        child_await_finding(&neighbour, rk_now_ns() + 15 * NS_PER_S);
    }
    json_int_t on_host_ns = listen_to_heartbeat(&probe);
    json_int_t on_gpu_ns = (json_int_t)probe_read(&probe.page->results.longest_gap_ns);
    if (shared) {
        child_await_end(&neighbour, rk_now_ns() + 5 * NS_PER_S);
        json_t *said = child_finish(&neighbour);
        if (finding_verdict(said) != VERDICT_OK)
            conclude(VERDICT_SKIPPED, NULL, NULL, "a second process could not run a kernel: %s",
                     finding_summary(said));
    }
    bool is_long = on_gpu_ns > 100 * NS_PER_MS;
    conclude(is_long ? VERDICT_WARNING : VERDICT_OK,
             json_pack("{s:I, s:I}", "gpu_gap_ns", on_gpu_ns, "host_gap_ns", on_host_ns),
             is_long ? "expect pauses this long in every stream, or give rk a GPU of its own"
                     : NULL,
             "longest gap %s by the GPU's timer, %s as the host saw it",
             duration_figure((double)on_gpu_ns).text, duration_figure((double)on_host_ns).text);
}
