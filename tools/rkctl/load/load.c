/* rkctl load: the run from start to exit code. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "arguments.h"
#include "baseline.h"
#include "commands.h"
#include "failure.h"
#include "report.h"
#include "screen.h"
#include "top/top.h"
#include "workloads/blas.h"

static struct generator generator;

/* Closing waits for a long job, and a signal then ends the program. The first second does not
 * count, as timeout(1) sends its signal twice. */
static _Atomic int64_t impatient_from_ns = RK_FOREVER;
static atomic_int final_code;

static void leave(int signal)
{
    (void)signal;
    if (rk_now_ns() >= impatient_from_ns) /* NOLINT(bugprone-signal-handler): it reads the clock */
        _exit(final_code);
    atomic_fetch_or(&generator.stop, STOP_TO_LEAVE);
}

/* One that is ignored stays so, as under nohup; but a shell ignores SIGINT for every job with &. */
static void catch_signals(void)
{
    static const int signals[] = { SIGINT, SIGTERM, SIGHUP };
    const struct sigaction action = { .sa_handler = leave, .sa_flags = SA_RESTART };
    for (size_t at = 0; at < sizeof signals / sizeof *signals; at++) {
        struct sigaction before;
        if (sigaction(signals[at], NULL, &before) == 0 &&
            (before.sa_handler != SIG_IGN || signals[at] == SIGINT))
            sigaction(signals[at], &action, NULL);
    }
    signal(SIGPIPE, SIG_IGN); /* so that the runtime is still closed */
}

/* Why the figures cannot be trusted, which the caller frees; or NULL. */
static char *failure_of(int status)
{
    uint64_t wrong = total_figures(&generator.results).wrong;
    if (status)
        return must_have(strdup(rk_last_error()));
    return wrong ? format_text("%" PRIu64 " replies were wrong", wrong) : NULL;
}

static int conclude(const struct request *request, json_t *baseline, int status)
{
    char *failure = failure_of(status);
    if (baseline && !failure && generator.results.interrupted)
        failure = must_have(strdup("it was interrupted, and so is not compared with the baseline"));
    json_t *report = report_as_json(&generator.results);
    json_t *comparisons =
        baseline && !failure ? baseline_compare(baseline, report, request->allowed_percent) : NULL;
    if (request->as_json) {
        json_put(report, "baseline", comparisons ? json_incref(comparisons) : json_null());
        json_put(report, "error", json_text(failure));
        print_json(json_incref(report));
    } else {
        report_print(&generator.results);
        baseline_print(comparisons);
    }
    if ((fflush(stdout) || ferror(stdout)) && !failure)
        failure = must_have(strdup("cannot write the report"));
    clearerr(stdout); /* or main() would exit with the code of a slowdown */

    int code = baseline_complain(comparisons, request->allowed_percent) ? LOAD_SLOWER : LOAD_OK;
    if (failure) {
        complain("%s", failure);
        code = status ? exit_code_of(status) : LOAD_FAILED;
    }
    free(failure);
    json_decref(comparisons);
    json_decref(report);
    return code;
}

static bool fits_baseline(const char *path, json_t *baseline)
{
    json_t *planned = report_as_json(&generator.results);
    bool fits = baseline_is_comparable(path, baseline, planned);
    json_decref(planned);
    return fits;
}

static int generate(const struct request *request, json_t *baseline)
{
    int status = generator_choose(&generator, &request->settings);
    if (status) {
        complain("%s", rk_last_error());
        return exit_code_of(status);
    }
    if (baseline && !fits_baseline(request->baseline, baseline))
        return LOAD_REFUSED;
    if (request_has_screen(request))
        return conclude(request, NULL, screen_run(&generator));
    if (request->duration_ns == RK_FOREVER && isatty(STDERR_FILENO))
        complain("there is no --duration, so Ctrl-C ends the run");
    status = generator_run(&generator, request->duration_ns);
    generator.results.interrupted = generator.stop & STOP_TO_LEAVE;
    return conclude(request, baseline, status);
}

static int run(int count, char **arguments)
{
    struct request request;
    int code;
    if (!request_parse(count, arguments, &request, &code))
        return code;
    if (request_has_screen(&request) && !top_has_terminal()) {
        complain("--duration SECONDS or --json runs without a screen");
        return LOAD_REFUSED;
    }
    json_t *baseline = request.baseline ? baseline_read(request.baseline) : NULL;
    if (request.baseline && !baseline)
        return LOAD_REFUSED;

    generator_init(&generator, request.settings.deterministic);
    catch_signals();
    /* It must come before any thread. A workload that needs it tells of a failure. */
    if (request_has_screen(&request) || settings_include(&request.settings, RK_GEMM) ||
        settings_include(&request.settings, RK_ATTENTION))
        (void)load_blas();
    code = generate(&request, baseline);
    json_decref(baseline);
    final_code = code;
    impatient_from_ns = rk_now_ns() + RK_SECOND;
    if (generator_close(&generator))
        _exit(code); /* exit handlers would unload what a handler still runs */
    return code;
}

const struct command load_command = {
    .name = "load",
    .purpose = "Put a paced load of real work on this machine, and watch or report it",
    .parameters = request_parameters,
    .details = "Keys: l L load, w W workload, b B back end, s S size, ? help, q leave. Latency "
               "counts from when a message was due. Ctrl-C ends a run with its report.",
    .exit_codes =
        "0 done, 1 slower than the baseline, 2 a bad setting, size or baseline, 3 no device "
        "for --backend cuda or opencl, 4 the run failed.",
    .run = run,
};
