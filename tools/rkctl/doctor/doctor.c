/* rkctl doctor: which checks run, on which GPU, and for how long. */
#include <ftw.h>
#include <limits.h>
#include <rk/base.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "child.h"
#include "command_line.h"
#include "report.h"
#include "text.h"

/* With the time that a killed check gets to die, this keeps a run under 3 minutes. */
enum { BUDGET_S = 165, LEAST_USEFUL_S = 5, MOST_CHOICES = 32 };

struct visit {
    bool full, faults, as_json;
    int device; /* for the long checks */
    const char *only[MOST_CHOICES];
    size_t only_count;

    struct report report;
    int gpus, opencl_devices;
    bool opencl_is_suitable; /* the device that was last described */
    int opencl_gpu;          /* the one that RK_BACKEND=auto would try, or NO_DEVICE */
    bool opencl_gpu_fails;
    const char *gpu_obstacle; /* why the long checks cannot use the GPU, or NULL */
};

/* "call" chooses every "call/..." check. */
static bool is_chosen_by(const struct check *check, const char *choice)
{
    size_t length = strlen(choice);
    return check->stage != STAGE_HELPER && strncmp(check->name, choice, length) == 0 &&
           (check->name[length] == '\0' || check->name[length] == '/');
}

static bool is_wanted(const struct visit *visit, const struct check *check)
{
    if (check->stage == STAGE_HELPER || (check->stage == STAGE_FAULTS && !visit->faults))
        return false;
    if (visit->only_count == 0)
        return check->stage <= STAGE_EACH_GPU || check->stage == STAGE_FAULTS || visit->full;
    for (size_t at = 0; at < visit->only_count; at++)
        if (is_chosen_by(check, visit->only[at]))
            return true;
    /* The others depend on these. */
    return check->run == check_driver || check->run == check_gpu || check->run == check_opencl ||
           check->run == check_opencl_device;
}

static void learn_of_opencl(struct visit *visit, const struct check *check, int device,
                            const json_t *finding)
{
    if (check->run == check_opencl)
        visit->opencl_devices = (int)json_integer_value(finding_fact(finding, "devices"));
    if (check->run == check_opencl_device) {
        const char *type = json_string_value(finding_fact(finding, "type"));
        visit->opencl_is_suitable = json_is_true(finding_fact(finding, "suitable"));
        if (visit->opencl_gpu == NO_DEVICE && visit->opencl_is_suitable && strcmp(type, "GPU") == 0)
            visit->opencl_gpu = device;
    }
    if (check->run == check_opencl_start && device == visit->opencl_gpu)
        visit->opencl_gpu_fails = finding_verdict(finding) != VERDICT_OK;
}

/* The driver's check says why there is no CUDA. What that costs depends on OpenCL. */
static void weigh_lack_of_cuda(const struct visit *visit, json_t *finding)
{
    const bool has_gpu = visit->opencl_gpu != NO_DEVICE && !visit->opencl_gpu_fails;
    const bool wants_opencl = is_backend_demanded("opencl");
    const char *why = finding_summary(finding);
    char *summary = wants_opencl ? format_text("RK_BACKEND=opencl needs no CUDA: %s", why)
                    : has_gpu    ? format_text("actors run on the GPU opencl:%d, without CUDA: %s",
                                               visit->opencl_gpu, why)
                                 : format_text("actors run on SIMD workers: %s", why);
    json_put(finding, "summary", json_text(summary));
    free(summary);
    /* A driver that is there and does not work may hide a better one than OpenCL's. */
    if (wants_opencl || (has_gpu && json_is_null(finding_fact(finding, "cuda_version")))) {
        json_put(finding, "verdict", json_text(verdict_name(VERDICT_OK)));
        json_put(finding, "remedy", json_null());
    }
}

/* Notes what later checks need to know. */
static void learn(struct visit *visit, const struct check *check, int device, const json_t *finding)
{
    enum verdict verdict = finding_verdict(finding);
    learn_of_opencl(visit, check, device, finding);
    if (check->run == check_driver)
        visit->gpus = (int)json_integer_value(finding_fact(finding, "gpus"));
    if (check->run == check_gpu && json_is_true(finding_fact(finding, "simulated")))
        visit->report.simulated = true;
    if (check->run == check_start && verdict == VERDICT_OK && visit->device == NO_DEVICE)
        visit->device = device;
    if (check->run == check_handshake && verdict != VERDICT_OK)
        visit->gpu_obstacle = "it needs the handshake";
}

static void run_check(struct visit *visit, const struct check *check, int device)
{
    int64_t start_ns = rk_now_ns();
    int64_t left_ns = visit->report.start_ns + BUDGET_S * NS_PER_S - start_ns;
    int64_t limit_ns = check->limit_s * NS_PER_S;
    json_t *finding = NULL;
    if (left_ns >= LEAST_USEFUL_S * NS_PER_S) {
        struct child child = child_start(check->name, device);
        bool ended = child_await_end(&child, start_ns + (limit_ns < left_ns ? limit_ns : left_ns));
        finding = child_finish(&child);
        if (!ended && left_ns < limit_ns && finding_verdict(finding) == VERDICT_PROBLEM) {
            json_decref(finding); /* it did not get the time that it is allowed */
            finding = NULL;
        }
    }
    if (finding && check->run == check_driver && finding_verdict(finding) == VERDICT_WARNING)
        weigh_lack_of_cuda(visit, finding);
    if (!finding)
        finding = finding_new(VERDICT_WARNING, NULL, "run it by itself, with --only",
                              "not checked: the doctor's 3 minutes were over");
    learn(visit, check, device, finding);
    report_add(&visit->report, check, device, finding, rk_now_ns() - start_ns);
}

static void run_stage(struct visit *visit, enum stage stage, int device)
{
    for (const struct check *check = checks; check < checks + check_count; check++) {
        if (check->stage != stage || !is_wanted(visit, check))
            continue;
        if (check->run == check_opencl_start && !visit->opencl_is_suitable)
            continue;
        if (stage >= STAGE_FULL_GPU && visit->gpu_obstacle)
            report_add(&visit->report, check, NO_DEVICE,
                       finding_new(VERDICT_SKIPPED, NULL, NULL, "%s", visit->gpu_obstacle), 0);
        else
            run_check(visit, check, device);
    }
}

static void run_on_gpus(struct visit *visit)
{
    /* Outside persistence mode, the driver takes seconds to start for each first user of a GPU. */
    struct child keeper = child_start("keep-driver", 0);
    run_stage(visit, STAGE_OPENCL, NO_DEVICE);
    for (int device = 0; device < visit->opencl_devices; device++)
        run_stage(visit, STAGE_EACH_OPENCL, device);
    run_stage(visit, STAGE_DRIVER, NO_DEVICE);
    for (int device = 0; device < visit->gpus; device++)
        run_stage(visit, STAGE_EACH_GPU, device);
    run_stage(visit, STAGE_FULL_CPU, NO_DEVICE);

    /* Where rk starts on no GPU, the probes may still show why. */
    if (visit->device == NO_DEVICE)
        visit->device = 0;
    if (visit->gpus == 0)
        visit->gpu_obstacle = "it needs CUDA, which has no GPU here";
    else if (visit->device >= visit->gpus)
        run_check(visit, check_named("gpu"), visit->device); /* which reports the bad number */
    if (visit->gpus && visit->device >= visit->gpus)
        visit->gpu_obstacle = "there is no such GPU";
    run_stage(visit, STAGE_FULL_GPU, visit->device);
    run_stage(visit, STAGE_FAULTS, visit->device);
    json_decref(child_finish(&keeper));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static int examine(struct visit *visit)
{
    signal(SIGCHLD, SIG_DFL); /* were it ignored, there would be no children to wait for */
    visit->report = report_start(visit->as_json);
    run_stage(visit, STAGE_MACHINE, NO_DEVICE);

    /* The checks' own runtimes stay out of `rkctl status`, where there is a folder to be had. */
    const char *temporary = getenv("TMPDIR");
    char *folder = format_text("%s/rkctl-doctor-XXXXXX", temporary ? temporary : "/tmp");
    bool made = mkdtemp(folder) != NULL;
    if (made && setenv("RK_STATS_DIR", folder, 1) != 0)
        must_have(NULL);
    run_on_gpus(visit);
    if (made && nftw(folder, remove_entry, 2, FTW_DEPTH | FTW_PHYS) != 0)
        complain("cannot remove %s", folder);
    free(folder);
    return report_finish(&visit->report);
}

/* Returns what is wrong with the choice, or NULL. */
static const char *judge_choice(const struct visit *visit, const char *choice)
{
    for (const struct check *check = checks; check < checks + check_count; check++)
        if (is_chosen_by(check, choice))
            return check->stage == STAGE_FAULTS && !visit->faults ? "--faults is needed for" : NULL;
    return "there is no check";
}

static bool parse_device(const char *text, int *device)
{
    char *end;
    long number = strtol(text, &end, 10);
    *device = (int)number;
    return end != text && *end == '\0' && number >= 0 && number <= INT_MAX;
}

static int run(int count, char **arguments)
{
    struct command_line line = { &doctor_command, count, arguments };
    struct visit visit = { .device = NO_DEVICE, .opencl_gpu = NO_DEVICE };
    for (int key; (key = command_line_next(&line));) {
        if (key == 'd' && !parse_device(line.value, &visit.device))
            return command_misused(&doctor_command, "--device takes a GPU's number, not",
                                   line.value);
        if (key == 'o' && visit.only_count == MOST_CHOICES)
            return command_misused(&doctor_command, "too many checks are named before", line.value);
        if (key == 'o')
            visit.only[visit.only_count++] = line.value;
        visit.as_json |= key == 'j';
        visit.full |= key == 'f';
        visit.faults |= key == 'F';
    }
    if (!line.operands)
        return line.code;
    for (size_t at = 0; at < visit.only_count; at++)
        if (judge_choice(&visit, visit.only[at]))
            return command_misused(&doctor_command, judge_choice(&visit, visit.only[at]),
                                   visit.only[at]);
    return examine(&visit);
}

/* The helpers come last, and are not for users to choose. */
static const char *check_word(uint64_t at)
{
    return at < check_count && checks[at].stage != STAGE_HELPER ? checks[at].name : NULL;
}

static const struct parameter parameters[] = {
    { "json", 'j', .help = "every fact, for scripts" },
    { "full", 'f', .help = "also qualify a CUDA GPU with probe kernels, in under 3 minutes" },
    { "faults", 'F', .help = "also fault the GPU on purpose; under MPS that hits other programs" },
    { "device", 'd', "N", "the CUDA GPU to qualify; default: the first that rk starts on" },
    { "only", 'o', "CHECK", "just this check, or group such as 'call'; may be repeated",
      check_word },
    { 0 },
};

const struct command doctor_command = {
    .name = "doctor",
    .purpose = "Check this machine and its GPUs, and give a remedy for each problem",
    .parameters = parameters,
    .exit_codes = "0 no problem (warnings are allowed), 1 a problem, 2 usage.",
    .run = run,
};
