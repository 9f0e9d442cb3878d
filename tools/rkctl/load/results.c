#include "results.h"

#include "text.h"

static rk_recorder *new_recorder(void)
{
    rk_recorder *recorder;
    return must_have(rk_recorder_open(&recorder) ? NULL : recorder);
}

void results_start(struct results *results, const struct rig *rig, uint64_t seed)
{
    results_free(results);
    *results = (struct results){ .settings = rig->settings, .choice = rig->choice, .seed = seed };
}

void results_note(struct results *results, const struct rig *rig, rk_workload workload,
                  struct tally *tallies[LOAD_BACKENDS])
{
    for (int at = 0; at < LOAD_BACKENDS; at++) {
        const struct lane *lane = &rig->lanes[at];
        struct part *part = &results->parts[workload][at];
        tallies[at] = &part->tally;
        if (!lane->is_checked)
            continue;
        if (!part->is_checked)
            *part = (struct part){ .is_checked = true,
                                   .job = lane->driver.job,
                                   .needs = lane->operands.needs,
                                   .shards = lane->driver.shards,
                                   .checksum = lane->driver.checksum,
                                   .tally.latency = new_recorder() };
        if (lane->driver.capacity > 0)
            part->capacity = lane->driver.capacity;
    }
}

void results_free(struct results *results)
{
    for (int workload = 0; workload < RK_WORKLOADS; workload++)
        for (int backend = 0; backend < LOAD_BACKENDS; backend++)
            rk_recorder_close(results->parts[workload][backend].tally.latency);
    *results = (struct results){ 0 };
}

/* Until divide_by_time(), the rates hold amounts. */
static void add_part(struct figures *figures, const struct part *part)
{
    const double messages = (double)part->tally.messages;
    figures->messages += part->tally.messages;
    figures->wrong += part->tally.wrong;
    figures->unanswered += part->tally.unanswered;
    figures->rate += messages;
    figures->gflops += messages * (double)part->needs.operations / 1e9;
    figures->gigabytes += messages * (double)part->needs.bytes / 1e9;
}

static void divide_by_time(struct figures *figures, int64_t elapsed_ns)
{
    figures->seconds = (double)elapsed_ns / RK_SECOND;
    double per_second = elapsed_ns ? 1 / figures->seconds : 0;
    figures->rate *= per_second;
    figures->gflops *= per_second;
    figures->gigabytes *= per_second;
}

struct figures part_figures(const struct part *part)
{
    struct figures figures = { .capacity = part->capacity,
                               .latency = rk_recorder_read(part->tally.latency),
                               .has_checksum = true,
                               .checksum = part->checksum };
    add_part(&figures, part);
    divide_by_time(&figures, part->tally.elapsed_ns);
    return figures;
}

/* Back ends run side by side, and workloads one after another, each for as long. */
struct figures total_figures(const struct results *results)
{
    struct figures figures = { .has_checksum = true };
    rk_recorder *latency = new_recorder();
    int64_t elapsed_ns = 0;
    int turns = 0, parts = 0;
    bool all_measured = true;
    for (rk_workload workload = 0; workload < RK_WORKLOADS; workload++) {
        if (!settings_include(&results->settings, workload))
            continue;
        int64_t turn_ns = 0;
        for (enum load_backend backend = 0; backend < LOAD_BACKENDS; backend++) {
            const struct part *part = &results->parts[workload][backend];
            if (!results->choice.uses[backend])
                continue;
            figures.has_checksum &= part->is_checked;
            all_measured &= part->capacity > 0;
            if (!part->is_checked)
                continue;
            add_part(&figures, part);
            rk_recorder_add(latency, part->tally.latency);
            figures.capacity += part->capacity;
            figures.checksum =
                parts++ ? checksum_add(figures.checksum, part->checksum) : part->checksum;
            turn_ns = RK_MAX(turn_ns, part->tally.elapsed_ns);
        }
        elapsed_ns += turn_ns;
        turns++;
    }
    figures.capacity = all_measured && turns ? figures.capacity / turns : 0;
    figures.latency = rk_recorder_read(latency);
    rk_recorder_close(latency);
    divide_by_time(&figures, elapsed_ns);
    return figures;
}
