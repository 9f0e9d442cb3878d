/* The costs that the GPU model has to assume, measured one by one. */
#include <inttypes.h>

#include "cases/cases.h"
#include "gpu/contenders.h"
#include "gpu/device.h"
#include "gpu/probes.h"
#include "harness/cpus.h"
#include "harness/estimates.h"
#include "harness/fail.h"
#include "tests/gpumodel/constants.h"

enum { CYCLES, NS };
enum { ROUNDS = 1000, QUICK_ROUNDS = 3, POLLS_A_QUERY = 1 << 16 };
enum { DEVICE_BYTES = 2 * sizeof(uint64_t[PROBE_LINE_WORDS]) };

struct probe {
    const char *title, *kernel;
    uint32_t steps;  /* that the kernel counts in a round; 0 for one */
    uint32_t each;   /* how many of those the figure is for; likewise */
    bool reads_host; /* the host writes a line for it in each round */
    bool has_two_blocks;
};

#define CALLS .steps = PROBE_CALLS * PROBE_STEPS_A_CALL, .each = PROBE_STEPS_A_CALL

enum probe_name {
    NO_PROBE = -1,
    TAKEN,
    UNTAKEN,
    NEAR_CALL,
    FAR_CALL,
    FRESH_READ,
    SECOND_READ,
    STORE,
    STORE_SYSTEM_FENCE,
    STORE_GPU_FENCE,
    STORE_RELEASE,
    DEVICE_STORE,
    DEVICE_STORE_GPU_FENCE,
    DEVICE_STORE_BLOCK_FENCE,
    RELEASE,
    BETWEEN_BLOCKS,
    PROBE_COUNT
};

static const struct probe probes[PROBE_COUNT] = {
    [TAKEN] = { "a step and a branch, always taken", "probe_taken_branches", PROBE_BRANCHES },
    [UNTAKEN] = { "the same, taken once in 8", "probe_untaken_branches", PROBE_BRANCHES },
    [NEAR_CALL] = { "a call of 30 steps, in 4 KiB of code", "probe_calls_in_4_kib", CALLS },
    [FAR_CALL] = { "the same, in 64 KiB of code", "probe_calls_in_64_kib", CALLS },
    [FRESH_READ] = { "a read of a freshly written host line", "probe_fresh_read",
                     .reads_host = true },
    [SECOND_READ] = { "a second read of that line", "probe_repeated_read", .reads_host = true },
    [STORE] = { "a host store", "probe_host_store" },
    [STORE_SYSTEM_FENCE] = { "a host store, a system fence", "probe_system_fence" },
    [STORE_GPU_FENCE] = { "a host store, a GPU fence", "probe_gpu_fence_after_host_store" },
    [STORE_RELEASE] = { "a host store, a block-scope release",
                        "probe_block_release_after_host_store" },
    [DEVICE_STORE] = { "a device store", "probe_device_store" },
    [DEVICE_STORE_GPU_FENCE] = { "a device store, a GPU fence", "probe_gpu_fence" },
    [DEVICE_STORE_BLOCK_FENCE] = { "a device store, a block fence", "probe_block_fence" },
    [RELEASE] = { "a block-scope release", "probe_block_release" },
    [BETWEEN_BLOCKS] = { "a store to another block's load, in L2", "probe_between_blocks", 2,
                         .has_two_blocks = true },
};

/* A cost that the model assumes is measured as one probe less another, times `scale`. */
static const struct constant {
    const char *title;
    double assumed_cycles;
    enum probe_name probe, less;
    double scale;
} constants[] = {
    { "a taken branch", TAKEN_BRANCH, TAKEN, UNTAKEN, PROBE_BRANCHES / (PROBE_BRANCHES - 1.0) },
    { "a jump through 64 KiB of code", CODE_CACHE_LINES * 128 > 64 * 1024 ? 0 : CODE_MISS, FAR_CALL,
      NEAR_CALL, 1 },
    { "a read of host memory", HOST_READ, FRESH_READ, NO_PROBE, 1 },
    { "a system fence", SYSTEM_FENCE, STORE_SYSTEM_FENCE, STORE, 1 },
    { "a GPU fence", DEVICE_FENCE_BUSY, DEVICE_STORE_GPU_FENCE, DEVICE_STORE, 1 },
    { "a block fence", BLOCK_FENCE, DEVICE_STORE_BLOCK_FENCE, DEVICE_STORE, 1 },
    { "a block-scope release after a host store", BLOCK_FENCE, STORE_RELEASE, STORE, 1 },
    /* On average, half a poll passes before the load that finds the word. */
    { "from one block to another", L2_STORE + 1.5 * L2_STRONG_LOAD, BETWEEN_BLOCKS, NO_PROBE, 1 },
};

enum { CONSTANT_COUNT = sizeof constants / sizeof *constants };

static void write_fresh_lines(struct probe_page *page, uint32_t rounds, void *stream)
{
    for (uint64_t round = 1; round <= rounds; round++) {
        __atomic_store_n(&page->fresh, round, __ATOMIC_RELAXED);
        /* This release and the acquire pair with those of time_reads(). */
        __atomic_store_n(&page->round, round, __ATOMIC_RELEASE);
        for (uint32_t polls = 1; __atomic_load_n(&page->answer, __ATOMIC_ACQUIRE) < round; polls++)
            if (polls % POLLS_A_QUERY == 0 && !kernel_is_running(stream))
                return;
    }
}

/* Gives the cycles of `each` steps. Only probe_clock also gives their nanoseconds. */
static void run_probe(const struct probe *probe, double *figures)
{
    uint32_t rounds = settings.quick ? QUICK_ROUNDS : ROUNDS;
    uint64_t mapped, device_words, steps = (uint64_t)rounds * (probe->steps ? probe->steps : 1);
    pin_to_seat(CLIENT_SEAT);
    struct probe_page *page = allocate_pinned(sizeof *page, &mapped);
    void *kernel = find_kernel(probe->kernel), *stream = open_stream();
    CU(cuMemAlloc, &device_words, DEVICE_BYTES);
    CU(cuMemsetD8Async, device_words, 0, DEVICE_BYTES, stream);
    CU(cuLaunchCooperativeKernel, kernel, probe->has_two_blocks ? 2 : 1, 1, 1, 1, 1, 1, 0, stream,
       (void *[]){ &mapped, &device_words, &rounds });
    if (probe->reads_host)
        write_fresh_lines(page, rounds, stream);
    CU(cuStreamSynchronize, stream);
    if (page->steps != steps)
        fail("%s counted %" PRIu64 " steps of %" PRIu64, probe->kernel, page->steps, steps);

    double count = (double)steps / (probe->each ? probe->each : 1);
    figures[CYCLES] = (double)page->cycles / count;
    figures[NS] = (double)page->ns / count;
    CU(cuStreamDestroy, stream);
    CU(cuMemFree, device_words);
    CU(cuMemFreeHost, page);
}

static double clock_ghz(void)
{
    double figures[MOST_MEASURES];
    run_probe(&(struct probe){ .kernel = "probe_clock" }, figures);
    return figures[CYCLES] / figures[NS];
}

static void play_clock(int variant, double *figures)
{
    (void)variant;
    figures[0] = clock_ghz() * 1e3;
}

/* The clock is read anew each time, as the GPU may change it. */
static void play(int index, double *figures)
{
    run_probe(&probes[index], figures);
    figures[NS] = figures[CYCLES] / clock_ghz();
}

static void play_constant(int index, double *figures)
{
    const struct constant *constant = &constants[index];
    double whole[MOST_MEASURES], less[MOST_MEASURES] = { 0 };
    run_probe(&probes[constant->probe], whole);
    if (constant->less != NO_PROBE)
        run_probe(&probes[constant->less], less);
    figures[CYCLES] = (whole[CYCLES] - less[CYCLES]) * constant->scale;
}

static void compare_clock(void)
{
    add_estimate("clock", CYCLES_PER_NS * 1e3);
    hold_contest(&(struct contest){
        .name = "gpu-clock",
        .title = "cycles of an SM in a millisecond of the GPU's timer",
        .seconds = 1,
        .measures = { { "rate", "MHz", .more_is_better = true } },
        .contenders = { { "the SM clock", play_clock, .estimate = "clock" } },
    });
}

static void compare_constants(void)
{
    struct contest contest = {
        .name = "gpu-constants",
        .title = "the costs that the GPU model assumes, worked out from the probes",
        .seconds = 2,
        .measures = { [CYCLES] = { "SM", "cycles" } },
    };
    for (int at = 0; at < CONSTANT_COUNT; at++) {
        const char *title = constants[at].title;
        add_estimate(title, constants[at].assumed_cycles);
        contest.contenders[at] = (struct contender){ title, play_constant, at, .estimate = title };
    }
    hold_contest(&contest);
}

static void compare_probes(void)
{
    struct contest contest = {
        .name = "gpu-probes",
        .title = "what one thread waits for; a step is a dependent multiply-add",
        .seconds = 2,
        .measures = { [CYCLES] = { "SM", "cycles" }, [NS] = { "time", "ns" } },
    };
    for (int at = 0; at < PROBE_COUNT; at++)
        contest.contenders[at] = (struct contender){ probes[at].title, play, at };
    hold_contest(&contest);
}

void gpu_probes_case(void)
{
    open_device();
    compare_probes();
    compare_constants();
    compare_clock();
    close_device();
}
