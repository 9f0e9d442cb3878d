/* What follows a kernel that hangs or faults. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "checks.h"
#include "child.h"
#include "gpu.h"
#include "text.h"

/* A kernel that plays hung ignores the host for this long. */
#define HUNG_NS (3 * NS_PER_S)
#define NEW_PROCESS_NS (12 * NS_PER_S)

static void play_hung(struct probe *probe)
{
    if (gpu_attribute(ATTRIBUTE_WATCHDOG) == 1)
        conclude(VERDICT_SKIPPED, NULL, NULL, "a long kernel would set off the display watchdog");
    probe_start(probe, "probe_spin", 1, HUNG_NS, SPIN_HUNG);
}

/* A second process, which reports once its kernel runs, and then stays or exits. */
void help_occupy(const char *variant, int device)
{
    gpu_open(device, CONTEXT_PRIMARY);
    struct probe probe = probe_new(NULL);
    play_hung(&probe);
    send_finding(finding_new(VERDICT_OK, NULL, NULL, "its kernel runs"));
    if (strcmp(variant, "exit") == 0)
        exit(0); /* through the driver's exit handlers, which is the point */
    probe_stop(&probe);
}

/* Returns how long a new process took to get an answer from the GPU. */
static json_int_t time_new_process(int device, json_t *facts, const char *after)
{
    announce_step("starting a new process on the GPU");
    int64_t start_ns = rk_now_ns();
    struct child child = child_start("handshake", device);
    child_await_finding(&child, start_ns + NEW_PROCESS_NS);
    json_int_t took_ns = rk_now_ns() - start_ns;
    json_t *said = child_finish(&child);
    if (finding_verdict(said) != VERDICT_OK)
        conclude(VERDICT_PROBLEM, facts, "reset the GPU with nvidia-smi --gpu-reset, or reboot",
                 "%s; then a new process could not use the GPU: %s", after, finding_summary(said));
    json_decref(said);
    json_put(facts, "usable_after_ns", json_integer(took_ns));
    return took_ns;
}

static int64_t time_destroying_context(int device)
{
    gpu_open(device, CONTEXT_OWN);
    struct probe probe = probe_new(NULL);
    play_hung(&probe);
    int64_t start_ns = rk_now_ns();
    MUST_CUDA(cuCtxDestroy, gpu.context);
    return rk_now_ns() - start_ns;
}

static int64_t time_ending_process(int device, bool by_signal)
{
    announce_step("starting a process whose kernel hangs");
    struct child child = child_start(by_signal ? "occupy/stay" : "occupy/exit", device);
    child_await_finding(&child, rk_now_ns() + NEW_PROCESS_NS);
    int64_t start_ns = rk_now_ns();
    bool ended = by_signal ? child_kill(&child) : child_await_end(&child, start_ns + 2 * HUNG_NS);
    /* It may have been exiting since just after the look before the last. */
    int64_t took_ns = rk_now_ns() - start_ns + (by_signal ? 0 : CHILD_POLL_NS);
    json_t *said = child_finish(&child);
    if (finding_verdict(said) != VERDICT_OK)
        end_with_finding(said);
    json_decref(said);
    if (!ended)
        conclude(VERDICT_PROBLEM, NULL, REMEDY_REPORT,
                 "the process was still there after %s, though its kernel had ended",
                 duration_figure((double)took_ns).text);
    return took_ns;
}

void check_hung(const char *variant, int device)
{
    bool destroy = strcmp(variant, "destroy") == 0, by_signal = strcmp(variant, "kill") == 0;
    gpu_choose(device);
    if (gpu_attribute(ATTRIBUTE_MPS) == 1)
        conclude(VERDICT_SKIPPED, NULL, NULL,
                 "under MPS, abandoning a running kernel could harm the other clients");
    json_int_t took_ns =
        destroy ? time_destroying_context(device) : time_ending_process(device, by_signal);
    bool waited = took_ns > HUNG_NS * 5 / 6;
    json_t *facts = json_pack("{s:b, s:I}", "waits_for_the_kernel", waited, "took_ns", took_ns);

    char outcome[128];
    snprintf(outcome, sizeof outcome, "%s %s the hung kernel (%s)",
             destroy     ? "cuCtxDestroy"
             : by_signal ? "SIGKILL"
                         : "exit()",
             waited ? "waits for" : "does not wait for", duration_figure((double)took_ns).text);
    json_int_t usable_ns = time_new_process(device, facts, outcome);
    /* The death of the process is the last way out, so only that one has to work. */
    bool is_trapped = waited && by_signal;
    conclude(is_trapped ? VERDICT_WARNING : VERDICT_OK, facts,
             is_trapped ? "keep every handler short: one that never returns would need a GPU reset"
                        : NULL,
             "%s; a new process uses the GPU %s later", outcome,
             duration_figure((double)usable_ns).text);
}

/* Returns the first error on the way to a context that works, or 0. */
static int try_new_context(void)
{
    uint64_t memory;
    int result = TRY_CUDA(cuDevicePrimaryCtxReset, gpu.device);
    if (result == 0)
        result = TRY_CUDA(cuDevicePrimaryCtxRetain, &gpu.context, gpu.device);
    if (result == 0)
        result = TRY_CUDA(cuCtxSetCurrent, gpu.context);
    if (result == 0)
        result = TRY_CUDA(cuMemAlloc, &memory, 1 << 20);
    if (result == 0)
        result = TRY_CUDA(cuModuleLoadData, &gpu.module, probe_image());
    if (result == 0) /* a GPU in exclusive mode is wanted by the next process */
        result = TRY_CUDA(cuDevicePrimaryCtxReset, gpu.device);
    return result;
}

void check_fault(const char *variant, int device)
{
    const uint64_t value = 1;
    gpu_open(device, CONTEXT_PRIMARY);
    struct probe probe = probe_new(NULL);
    probe_start(&probe, "probe_fault", 1, PROBE_LIMIT_NS,
                strcmp(variant, "trap") == 0 ? FAULT_BY_TRAP : FAULT_BY_BAD_ADDRESS);
    probe_fill_slot(&probe, value);
    probe_round_trip(&probe, 0, value);

    int64_t start_ns = rk_now_ns();
    probe_ring(&probe, 0, value + 1);
    int error = probe_await_end(&probe);
    json_int_t took_ns = rk_now_ns() - start_ns;
    if (error == 0 || error == RK_CU_NOT_READY)
        conclude(VERDICT_PROBLEM, NULL, REMEDY_REPORT, "the driver did not report the fault");

    announce_step("reading host memory after the fault");
    bool intact =
        probe_slot_holds(&probe.page->host, value) && probe_slot_holds(&probe.page->device, value);
    int again = try_new_context();
    if (probe.registered) /* the driver's own memory went with the context */
        intact = intact && probe_slot_holds(&probe.page->device, value);
    json_t *facts = json_pack("{s:i, s:I, s:b, s:b}", "error", error, "reported_after_ns", took_ns,
                              "memory_intact", intact, "new_context_works", again == 0);

    char outcome[256];
    int length =
        snprintf(outcome, sizeof outcome, "%s after %s; host memory is %s; ", gpu_error_text(error),
                 duration_figure((double)took_ns).text, intact ? "intact" : "DAMAGED");
    snprintf(outcome + length, sizeof outcome - (size_t)length, "a new context %s%s",
             again ? "fails with " : "works", again ? gpu_error_text(again) : "");
    json_int_t usable_ns = time_new_process(device, facts, outcome);
    conclude(intact ? VERDICT_OK : VERDICT_PROBLEM, facts, intact ? NULL : REMEDY_REPORT,
             "%s; a new process uses the GPU %s later", outcome,
             duration_figure((double)usable_ns).text);
}
