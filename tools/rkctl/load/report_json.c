#include <inttypes.h>

#include "report.h"
#include "status_json.h"
#include "text.h"

static json_t *figures_as_json(uint64_t workload, uint64_t backend, struct figures figures)
{
    json_t *object = json_object();
    json_put(object, "workload", json_text(workload_word(workload)));
    json_put(object, "backend", json_text(backend_word(backend)));
    json_put(object, "messages", json_count(figures.messages));
    json_put(object, "gflops", json_real(figures.gflops));
    json_put(object, "latency_ns", latency_json(&figures.latency));
    json_put(object, "checksum",
             figures.has_checksum ? json_sprintf("%016" PRIx64, figures.checksum) : json_null());
    json_put(object, "wrong", json_count(figures.wrong));
    json_put(object, "unanswered", json_count(figures.unanswered));
    json_put(object, "seconds", json_real(figures.seconds));
    json_put(object, "rate", json_real(figures.rate));
    json_put(object, "capacity", figures.capacity > 0 ? json_real(figures.capacity) : json_null());
    json_put(object, "gigabytes_per_second", json_real(figures.gigabytes));
    return object;
}

static json_t *parts_as_json(const struct results *results)
{
    json_t *parts = json_array();
    for (int workload = 0; workload < RK_WORKLOADS; workload++) {
        for (int backend = 0; backend < LOAD_BACKENDS; backend++) {
            const struct part *part = &results->parts[workload][backend];
            if (!part->is_checked)
                continue;
            json_t *object = figures_as_json(workload, backend, part_figures(part));
            json_put(object, "on_gpu", json_boolean(lane_is_on_gpu(&results->choice, backend)));
            json_put(object, "shards", json_count(part->shards));
            json_put(object, "rows", json_count(part->job.rows));
            json_put(object, "columns", json_count(part->job.columns));
            json_put(object, "depth", json_count(part->job.depth));
            json_put(object, "operations", json_count(part->needs.operations));
            json_put(object, "bytes", json_count(part->needs.bytes));
            json_add(parts, object);
        }
    }
    return parts;
}

static json_t *backends_as_json(const struct lane_choice *choice)
{
    json_t *words = json_array();
    for (int backend = 0; backend < LOAD_BACKENDS; backend++)
        if (choice->uses[backend])
            json_add(words, json_text(backend_word(backend)));
    return words;
}

static json_t *opencl_as_json(const struct lane_choice *choice)
{
    if (!choice->uses[LOAD_OPENCL])
        return json_null();
    return json_pack("{s:s, s:o, s:s}", "place", choice->opencl_place, "name",
                     json_text(choice->opencl.name), "type", opencl_device_type(&choice->opencl));
}

json_t *report_as_json(const struct results *results)
{
    const struct settings *settings = &results->settings;
    const struct lane_choice *choice = &results->choice;
    const bool has_simd = choice->uses[LOAD_SIMD];
    json_t *report =
        figures_as_json(settings->workload, lanes_backend(choice), total_figures(results));
    json_put(report, "backends", backends_as_json(choice));
    json_put(report, "load", json_text(level_word(settings->level)));
    json_put(report, "size", json_count(settings->size));
    json_put(report, "threads", has_simd ? json_count(settings->threads) : json_null());
    json_put(report, "deterministic", json_boolean(settings->deterministic));
    json_put(report, "seed", json_count(results->seed));
    json_put(report, "isa", json_text(has_simd ? choice->isa : NULL));
    json_put(report, "device", json_text(lanes_gpu_name(choice)));
    json_put(report, "opencl", opencl_as_json(choice));
    json_put(report, "fallback", json_text(choice->fallback));
    json_put(report, "interrupted", json_boolean(results->interrupted));
    json_put(report, "version", json_text(rk_version()));
    json_put(report, "parts", parts_as_json(results));
    return report;
}
