/* rk-bench measures rk beside its peers. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cases/cases.h"
#include "harness/child.h"
#include "harness/contest.h"
#include "harness/cpus.h"
#include "harness/estimates.h"
#include "harness/json.h"
#include "harness/machine.h"
#include "harness/report.h"
#include "variant.h"

enum { PATIENCE_S = 90, GPU_PATIENCE_S = 20, MOST_ROUND_MS = 5000 };

static struct {
    const char *name;
    void (*run)(void);
    bool on_gpu, only_if_named, chosen;
} cases[] = {
    { "round-trip", round_trip_case },
    { "after-stream", after_stream_case },
    { "one-core", one_core_case },
    { "processes", processes_case },
    { "clients", clients_case },
    { "throughput", throughput_case },
    { "bursts", bursts_case },
    { "host-side", host_side_case },
    { "frameworks", frameworks_case },
    { "pages", pages_case },
    { "keyed-sum", keyed_sum_case },
    { "fir", fir_case },
    { "fir-scalar", fir_scalar_case },
    { "gemm", gemm_case },
    { "array-loops", array_loops_case },
    { "layers", layers_case },
    { "vad", vad_case },
    { "fft", fft_case },
    { "profiler-off", profiler_off_case },
    { "chain", chain_case },
    { "idle-actors", idle_actors_case },
    { "keys", keys_case },
    { "tick-cost", tick_cost_case },
    { "snapshot-pause", snapshot_pause_case },
    { "footprint", footprint_case },
    { "stream-file", stream_file_case },
    { "stream-udp", stream_udp_case },
    { "watched", watched_case },
    { "gpu-round-trip", gpu_round_trip_case, .on_gpu = true },
    { "gpu-from-idle", gpu_from_idle_case, .on_gpu = true },
    { "gpu-throughput", gpu_throughput_case, .on_gpu = true },
    { "gpu-bandwidth", gpu_bandwidth_case, .on_gpu = true },
    { "gpu-gemm", gpu_gemm_case, .on_gpu = true },
    { "gpu-checkpoints", gpu_checkpoints_case, .on_gpu = true },
    { "gpu-failover", gpu_failover_case, .on_gpu = true, .only_if_named = true },
    { "gpu-probes", gpu_probes_case, .on_gpu = true, .only_if_named = true },
    { "gpu-paths", gpu_paths_case, .on_gpu = true, .only_if_named = true },
    { "gpu-break-even", gpu_break_even_case, .on_gpu = true, .only_if_named = true },
    { "gpu-vad", gpu_vad_case, .on_gpu = true, .only_if_named = true },
};

enum { CASE_COUNT = sizeof cases / sizeof *cases };

static void print_cases(FILE *to, const char *indent)
{
    for (int at = 0; at < CASE_COUNT; at++)
        fprintf(to, "%s%s\n", indent, cases[at].name);
}

static void print_usage(FILE *to)
{
    fputs("Usage: rk-bench [OPTION...] [CASE...]\n\n"
          "  --json        print the report as JSON, with every round's figure\n"
          "  --quick       only check that every contender gives the right results\n"
          "  --gpu         run the GPU cases in place of the others; the last five run only if\n"
          "                they are named, and gpu-failover faults the GPU\n"
          "  --estimates F show the GPU model's JSON in file F beside the figures of gpu-paths\n"
          "  --rounds N    play this many rounds\n"
          "  --round-ms N  give each contender this long in a round, unless its work is fixed\n"
          "  --alone       run rk and nothing else, as for a profile\n"
          "  --only START  run the contenders whose names start so; may be repeated\n"
          "  --list        print the cases' names\n\n"
          "Exits with 1 if a case fails, 77 if there is no GPU for it, and 0 if it only misses a\n"
          "target. taskset chooses the CPUs, and RK_ISA the instruction set.\n\nCases:\n",
          to);
    print_cases(to, "  ");
}

static void choose_case(const char *name)
{
    for (int at = 0; at < CASE_COUNT; at++)
        if (!strcmp(name, cases[at].name)) {
            cases[at].chosen = true;
            return;
        }
    fprintf(stderr, "rk-bench: there is no %s '%s'\n", *name == '-' ? "option" : "case", name);
    print_usage(stderr);
    exit(EXIT_USAGE);
}

static int read_count(const char *option, const char *text, int most)
{
    char *end = NULL;
    long count = text ? strtol(text, &end, 10) : 0;
    if (count < 1 || count > most || *end) {
        fprintf(stderr, "rk-bench: %s takes a whole number from 1 to %d\n", option, most);
        exit(EXIT_USAGE);
    }
    return (int)count;
}

static void choose_contenders(const char *start)
{
    if (!start || settings.only_count == MOST_CONTENDERS) {
        fprintf(stderr, "rk-bench: --only takes the start of a name, at most %d times\n",
                MOST_CONTENDERS);
        exit(EXIT_USAGE);
    }
    settings.only[settings.only_count++] = start;
}

/* Returns whether JSON is wanted. */
static bool read_arguments(char **arguments)
{
    bool json = false, gpu = false, named = false;
    for (; *arguments; arguments++) {
        if (!strcmp(*arguments, "--json")) {
            json = true;
        } else if (!strcmp(*arguments, "--quick")) {
            settings.quick = true;
        } else if (!strcmp(*arguments, "--gpu")) {
            gpu = true;
        } else if (!strcmp(*arguments, "--estimates")) {
            read_estimates(*++arguments);
        } else if (!strcmp(*arguments, "--rounds")) {
            settings.rounds = read_count("--rounds", *++arguments, MOST_ROUNDS);
        } else if (!strcmp(*arguments, "--round-ms")) {
            settings.round_ms = read_count("--round-ms", *++arguments, MOST_ROUND_MS);
        } else if (!strcmp(*arguments, "--alone")) {
            settings.alone = true;
        } else if (!strcmp(*arguments, "--only")) {
            choose_contenders(*++arguments);
        } else if (!strcmp(*arguments, "--list")) {
            print_cases(stdout, "");
            exit(EXIT_SUCCESS);
        } else if (!strcmp(*arguments, "--help") || !strcmp(*arguments, "-h")) {
            print_usage(stdout);
            exit(EXIT_SUCCESS);
        } else {
            choose_case(*arguments);
            named = true;
        }
    }
    for (int at = 0; !named && at < CASE_COUNT; at++)
        cases[at].chosen = cases[at].on_gpu == gpu && !cases[at].only_if_named;
    return json;
}

/* A run that is killed at its time limit must still show the contests that it finished. */
static void print_at_once(const json_t *result)
{
    print_result(result);
    if (fflush(stdout))
        fail_call("writing the report", errno);
}

static int run_cases(bool json, json_t *results, json_t *failed)
{
    bool no_gpu = false;
    for (int at = 0; at < CASE_COUNT; at++) {
        if (!cases[at].chosen || (cases[at].on_gpu && no_gpu))
            continue;
        unsigned patience = cases[at].on_gpu && !settings.quick ? GPU_PATIENCE_S : PATIENCE_S;
        int status = run_in_child(cases[at].name, cases[at].run, patience, results,
                                  json ? NULL : print_at_once);
        no_gpu |= status == EXIT_SKIPPED;
        if (status == EXIT_FAILURE)
            append(failed, json_string(cases[at].name));
    }
    if (!json_array_size(results) && !json_array_size(failed) && !no_gpu && settings.only_count) {
        fputs("rk-bench: --only names no contender of these cases\n", stderr);
        return EXIT_USAGE;
    }
    return json_array_size(failed) ? EXIT_FAILURE : no_gpu ? EXIT_SKIPPED : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    static json_t *report; /* static, so that no child's leak check takes it for lost */
    bool json = read_arguments(argv + (argc > 0));
    /* These would override what a contender's name promises. */
    if (unsetenv("RK_BACKEND") || unsetenv("RK_RESIDENCY") || unsetenv("RK_RECOVERY"))
        fail_call("unsetenv", errno);
    choose_seats(ANY_NODE);

    report = made(json_pack("{so sb ss? s[] s[]}", "machine", describe_machine(), "quick",
                            settings.quick, "variant", kernel_variant.define, "results", "failed"));
    if (!json)
        print_machine(json_object_get(report, "machine"));
    int status =
        run_cases(json, json_object_get(report, "results"), json_object_get(report, "failed"));
    if (json && (json_dumpf(report, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(6)) ||
                 putchar('\n') == EOF))
        fail_call("writing the report", errno);
    if (fflush(stdout))
        fail_call("writing the report", errno);
    json_decref(report);
    return status;
}
