#include <inttypes.h>
#include <stdio.h>

#include "report.h"
#include "table.h"
#include "text.h"

static const struct column columns[] = {
    { "WORKLOAD", false }, { "BACKEND", false }, { "MESSAGES", true },
    { "MSG/S", true },     { "CAPACITY", true }, { "GFLOP/S", true },
    { "P50", true },       { "P99", true },      { "MAX", true },
};

static void add_row(struct table *table, uint64_t workload, uint64_t backend,
                    struct figures figures)
{
    const rk_latency *latency = &figures.latency;
    const uint64_t latencies[] = { latency->p50_ns, latency->p99_ns, latency->max_ns };
    table_add(table, "%s", workload_word(workload));
    table_add(table, "%s", backend_word(backend));
    table_add(table, "%" PRIu64, figures.messages);
    table_add(table, "%s", speed_figure(figures.rate).text);
    table_add(table, "%s", figures.capacity > 0 ? speed_figure(figures.capacity).text : "-");
    table_add(table, "%s", speed_figure(figures.gflops).text);
    for (size_t at = 0; at < sizeof latencies / sizeof *latencies; at++)
        table_add(table, "%s",
                  latency->samples ? duration_figure((double)latencies[at]).text : "-");
}

struct figure speed_figure(double rate)
{
    struct figure figure = count_figure(rate);
    if (rate < 100)
        snprintf(figure.text, sizeof figure.text, "%.3g", rate);
    return figure;
}

static void print_parts(const struct results *results, struct figures total)
{
    struct table table = table_start(columns, sizeof columns / sizeof *columns);
    int rows = 0;
    for (int workload = 0; workload < RK_WORKLOADS; workload++) {
        for (int backend = 0; backend < LOAD_BACKENDS; backend++) {
            const struct part *part = &results->parts[workload][backend];
            if (part->is_checked)
                add_row(&table, workload, backend, part_figures(part));
            rows += part->is_checked;
        }
    }
    if (rows != 1)
        add_row(&table, results->settings.workload, lanes_backend(&results->choice), total);
    table_finish(&table);
}

static void print_devices(const struct lane_choice *choice, uint64_t threads)
{
    if (choice->uses[LOAD_SIMD])
        print_line("  simd: %s, %" PRIu64 " thread%s", choice->isa, threads,
                   threads == 1 ? "" : "s");
    if (choice->uses[LOAD_CUDA])
        print_line("  cuda: %s", choice->cuda_name);
    if (choice->uses[LOAD_OPENCL])
        print_line("  %s: the %s %s%s", choice->opencl_place, opencl_device_type(&choice->opencl),
                   choice->opencl.name,
                   choice->opencl.is_gpu ? "" : "; these are not a GPU's figures");
    if (*choice->fallback)
        print_line("  no %s: %s", choice->uses[LOAD_CUDA] ? "OpenCL GPU" : "GPU", choice->fallback);
}

void report_print(const struct results *results)
{
    const struct settings *settings = &results->settings;
    const struct figures total = total_figures(results);
    print_line("load %s, size %" PRIu64 ", for %s%s", level_word(settings->level), settings->size,
               duration_figure(total.seconds * 1e9).text,
               results->interrupted ? " (interrupted)" : "");
    print_devices(&results->choice, settings->threads);
    print_parts(results, total);
    if (total.unanswered)
        print_line("  %" PRIu64 " more were due and unanswered at the end", total.unanswered);
    if (settings->level == LOAD_IDLE)
        print_line("  idle sends nothing; --load chooses another level");
    if (settings->deterministic && total.has_checksum)
        print_line("  checksum %016" PRIx64, total.checksum);
}
