/* Launching a probe kernel, and talking to it through its page. */
#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "gpu.h"

#define PATIENCE_NS (10 * NS_PER_S)
#define UNDER_A_WATCHDOG_NS NS_PER_S

enum { SPINS_PER_CLOCK = 256, SPIN_ALONE_NS = 50000, END_POLL_US = 50 };

struct probe probe_new(void *registered_page)
{
    struct probe probe = { .page = registered_page, .registered = true };
    if (!probe.page) {
        size_t page_size = (size_t)getpagesize();
        size_t size = (sizeof *probe.page + page_size - 1) / page_size * page_size;
        void *memory = map_shared_memory(size);
        probe.registered =
            TRY_CUDA(cuMemHostRegister, memory, size, RK_CU_HOST_PORTABLE_MAPPED) == 0;
        if (!probe.registered)
            MUST_CUDA(cuMemHostAlloc, &memory, size, RK_CU_HOST_PORTABLE_MAPPED);
        probe.page = memory;
    }
    MUST_CUDA(cuMemHostGetDevicePointer, &probe.page_on_device, probe.page, 0);
    MUST_CUDA(cuStreamCreate, &probe.stream, RK_CU_STREAM_NON_BLOCKING);
    return probe;
}

void probe_launch(struct probe *probe, const char *kernel, unsigned blocks, int64_t limit_ns,
                  uint64_t mode)
{
    if (gpu_attribute(ATTRIBUTE_WATCHDOG) == 1 && limit_ns > UNDER_A_WATCHDOG_NS)
        limit_ns = UNDER_A_WATCHDOG_NS;
    void *function = gpu_kernel(kernel);
    void *arguments[] = { &probe->page_on_device, &limit_ns, &mode };
    memset(probe->page, 0, sizeof *probe->page);
    probe->kernel = kernel;
    MUST_CUDA(cuLaunchCooperativeKernel, function, blocks, 1, 1, 1, 1, 1, 0, probe->stream,
              arguments);
    announce_step(kernel);
}

void probe_start(struct probe *probe, const char *kernel, unsigned blocks, int64_t limit_ns,
                 uint64_t mode)
{
    probe_launch(probe, kernel, blocks, limit_ns, mode);
    probe_await(probe, probe->page->started.words, 1);
}

uint64_t probe_read(const uint64_t *word)
{
    return __atomic_load_n(word, __ATOMIC_ACQUIRE);
}

bool probe_has_left(const struct probe *probe)
{
    return probe_read(probe->page->left.words) != 0;
}

void probe_fill_slot(struct probe *probe, uint64_t value)
{
    for (int at = 0; at < SLOT_WORDS; at++)
        __atomic_store_n(&probe->page->host.slot.words[at], value, __ATOMIC_RELAXED);
}

void probe_ring(struct probe *probe, unsigned block, uint64_t value)
{
    __atomic_store_n(probe->page->host.bells[block].words, value, __ATOMIC_RELEASE);
}

bool probe_slot_holds(const struct probe_side *side, uint64_t value)
{
    bool holds = true;
    for (int at = 0; at < SLOT_WORDS; at++)
        holds &= probe_read(&side->slot.words[at]) == value;
    return holds;
}

static void ring_stop(struct probe *probe)
{
    for (unsigned block = 0; block < MOST_POLLERS; block++)
        probe_ring(probe, block, PROBE_STOP);
}

static _Noreturn void give_up(struct probe *probe, int result, const char *if_running,
                              const char *if_ended)
{
    ring_stop(probe);
    if (result != 0 && result != RK_CU_NOT_READY)
        conclude(VERDICT_PROBLEM, json_pack("{s:i}", "error", result), REMEDY_REPORT,
                 "the kernel %s failed with %s", probe->kernel, gpu_error_text(result));
    conclude(VERDICT_PROBLEM, NULL,
             "stop other programs on this GPU and try again; failing that, " REMEDY_REPORT,
             "the kernel %s %s", probe->kernel, result ? if_running : if_ended);
}

/* A quick answer is timed undisturbed. For a slow one it asks the driver, which also is what makes
 * sure that a launched kernel starts. */
void probe_await(struct probe *probe, const uint64_t *word, uint64_t least)
{
    int64_t start_ns = 0;
    for (unsigned spins = 1; probe_read(word) < least; spins++) {
        if (spins % SPINS_PER_CLOCK)
            continue;
        int64_t now_ns = rk_now_ns();
        if (start_ns == 0)
            start_ns = now_ns;
        if (now_ns - start_ns < SPIN_ALONE_NS)
            continue;
        int result = gpu.driver.cuStreamQuery(probe->stream);
        if ((result != RK_CU_NOT_READY || now_ns - start_ns > PATIENCE_NS) &&
            probe_read(word) < least)
            give_up(probe, result, "has not answered for 10 s", "ended without answering");
        sched_yield();
    }
}

void probe_round_trip(struct probe *probe, unsigned block, uint64_t value)
{
    probe_ring(probe, block, value);
    probe_await(probe, probe->page->device.bells[block].words, value);
}

int probe_await_end(struct probe *probe)
{
    int64_t deadline_ns = rk_now_ns() + PATIENCE_NS;
    int result;
    while ((result = gpu.driver.cuStreamQuery(probe->stream)) == RK_CU_NOT_READY &&
           rk_now_ns() < deadline_ns)
        usleep(END_POLL_US);
    return result;
}

void probe_stop(struct probe *probe)
{
    ring_stop(probe);
    int result = probe_await_end(probe);
    if (result != 0 || !probe_has_left(probe))
        give_up(probe, result, "did not end within 10 s", "ended, but its last stores are missing");
}
