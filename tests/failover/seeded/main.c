/* failover-seeds [--devices] faults|moves FIRST [LAST]
 *
 * Runs the plan of each seed on SIMD workers, and then on the GPU with a fault or with moves. With
 * --devices it is spread over two simulated GPUs and the SIMD workers; see spread_plan().
 * Faults need the simulated GPU, and are sticky, so each seed has a process of its own. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "run.h"

/* Exit statuses. The first line's are runs that met the guarantee. */
enum { TRIED = 0, NOTHING_IN_FLIGHT = 10, UNTRIED = 11, TRIED_ON_BOTH = 12 };
enum { WRONG = 1, USAGE = 2, SKIPPED = 77 };

enum { SEED_SECONDS = 120, MOST_FAILURES = 5, FEWEST_TO_JUDGE_SHARE = 20 };

static bool has_devices;

static struct oracle_result run_plan(struct run *run)
{
    build_graph(run);
    run_traffic(run);
    struct oracle_result result = judge_run(run);
    close_run(run);
    return result;
}

static int try_seed(uint64_t seed, enum injection injection)
{
    static struct plan plan;
    static struct run calm = { &plan, NOTHING }, run = { &plan };
    char text[24];
    snprintf(text, sizeof text, "%llu", (unsigned long long)seed);
    if (setenv("GPUSIM_SEED", text, 1) || setenv("GPUSIM_ZOMBIE_MS", "0", 1) ||
        unsetenv("RK_BACKEND") || unsetenv("RK_SILENCE_MS") ||
        (has_devices && setenv("GPUSIM_DEVICES", "2", 1)))
        return WRONG;
    if ((injection == FAULT || has_devices) && !SIMULATOR(gpusim_arm_fault))
        return SKIPPED;
    make_plan(&plan, seed);
    if (has_devices)
        spread_plan(&plan);
    struct oracle_result expected = run_plan(&calm);
    run.injection = injection;
    run.outputs_due = expected.outputs;
    struct oracle_result result = run_plan(&run);
    if (plan.determined && result.digest != expected.digest)
        fail_run(&run, "the outputs are not those of the undisturbed run");
    if (injection == MOVES)
        return run.moves ? TRIED : UNTRIED;
    if (run.phase < STRUCK)
        return UNTRIED;
    return !result.in_flight ? NOTHING_IN_FLIGHT : run.gpus_lost > 1 ? TRIED_ON_BOTH : TRIED;
}

static int try_in_child(uint64_t seed, enum injection injection)
{
    int status;
    pid_t child = fork();
    if (child == 0) {
        alarm(SEED_SECONDS);
        exit(try_seed(seed, injection));
    }
    if (child < 0 || waitpid(child, &status, 0) != child) {
        perror("failover-seeds");
        return WRONG;
    }
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    fprintf(stderr, "Seed %llu: %s\n", (unsigned long long)seed, strsignal(WTERMSIG(status)));
    return WRONG;
}

static bool parse_seed(const char *text, uint64_t *seed)
{
    char *end;
    *seed = strtoull(text, &end, 10);
    return *text >= '0' && *text <= '9' && !*end && *seed < UINT64_MAX;
}

int main(int argc, char **argv)
{
    uint64_t first, last;
    unsigned tried = 0, idle = 0, untried = 0, wrong = 0, both = 0;
    has_devices = argc > 1 && !strcmp(argv[1], "--devices");
    argc -= has_devices;
    argv += has_devices;
    if (argc < 3 || argc > 4 || (strcmp(argv[1], "faults") != 0 && strcmp(argv[1], "moves") != 0) ||
        !parse_seed(argv[2], &first) || !parse_seed(argv[argc - 1], &last) || last < first) {
        fputs("Usage: failover-seeds [--devices] faults|moves FIRST [LAST]\n", stderr);
        return USAGE;
    }
    enum injection injection = strcmp(argv[1], "faults") == 0 ? FAULT : MOVES;
    for (uint64_t seed = first; seed <= last && wrong < MOST_FAILURES; seed++) {
        int status = try_in_child(seed, injection);
        if (status == SKIPPED) {
            puts("[SKIP] faults and several devices need the simulated GPU");
            return SKIPPED;
        }
        both += status == TRIED_ON_BOTH;
        ++*(status == TRIED || status == TRIED_ON_BOTH ? &tried
            : status == NOTHING_IN_FLIGHT              ? &idle
            : status == UNTRIED                        ? &untried
                                                       : &wrong);
    }
    unsigned right = tried + idle + untried;
    printf("%u runs met the guarantee and %u did not.\n", right, wrong);
    if (injection == FAULT)
        printf(
            "The fault struck with messages in flight in %u, with none seen to be in %u, and not "
            "at all in %u.\n",
            tried, idle, untried);
    if (injection == FAULT && has_devices)
        printf("Both GPUs were lost in %u of the first kind.\n", both);
    if (right >= FEWEST_TO_JUDGE_SHARE && 4 * tried < 3 * right) {
        puts("Too few of the runs put rk to the test.");
        return WRONG;
    }
    return wrong ? WRONG : 0;
}
