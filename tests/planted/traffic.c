/* planted-traffic PTX STREAM sends a stream through that GPU code and checks every result.
 * Without arguments it lists the streams. */
#include <rk/device/module.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "engine/cuda/driver.h"
#include "results.h"
#include "reuse.h"
#include "simulator.h"

enum { LONGEST_PTX = 16 << 20, CHECKPOINT_US = 2000, PAUSE_US = 3000, GLANCE_NS = 1000000 };
enum { LONGEST_RUN_S = 40 };

extern const rk_module planted;

static const unsigned char *read_ptx(const char *path)
{
    static unsigned char text[LONGEST_PTX];
    FILE *file = fopen(path, "r");
    if (!file || !fread(text, 1, sizeof text - 1, file) || !feof(file))
        give_verdict(VERDICT_NOT_RUN, "cannot read the PTX");
    fclose(file);
    return text;
}

/* Host memory, so that only the kernel's acquires make it see what the sender has written. */
static rk_buffer_binding map_buffer(void)
{
    static struct rk_driver cu;
    char why[RK_TEXT_SIZE] = "cannot map a buffer";
    rk_buffer_binding buffer = { 0 };
    void *context;
    if (!rk_driver_load(&cu, why, sizeof why) || cu.cuDevicePrimaryCtxRetain(&context, 0) ||
        cu.cuCtxSetCurrent(context) ||
        cu.cuMemHostAlloc(&buffer.host, sizeof(uint32_t[MOST_MESSAGES]),
                          RK_CU_HOST_PORTABLE_MAPPED) ||
        cu.cuMemHostGetDevicePointer(&buffer.device, buffer.host, 0))
        give_verdict(VERDICT_NOT_RUN, why);
    return buffer;
}

/* The kernel is idle when it saves, so no later fence covers for the save's own. */
static void lose_gpu_after_a_checkpoint(void)
{
    usleep(10 * CHECKPOINT_US);
    SIMULATOR(arm_fault)(GPUSIM_ECC, 0);
}

/* No load is stale during a trace. */
static bool send_in_new_trace(struct chain *chain)
{
    SIMULATOR(pause)();
    SIMULATOR(trace_begin)();
    const bool sent = chain_send(chain, 1);
    SIMULATOR(resume)();
    return sent;
}

/* Lone messages take the doorbell, short bursts one worker, and long ones all of them. */
static bool send_next(struct chain *chain, uint32_t bursts)
{
    static const uint32_t sizes[] = { 1, 1, 3, 200, 1, 12, 2, 70, 1, 5, 31, 500 };
    const struct stream *stream = chain->stream;
    if (stream->pace == EVEN)
        return chain_send(chain, RECLAIMING_BURST);
    if (stream->pace == UNREAD)
        usleep(PAUSE_US);
    if (stream->arrives_whole)
        return send_in_new_trace(chain);
    const uint32_t size =
        stream->pace == MIXED ? sizes[bursts % (sizeof sizes / sizeof *sizes)] : 1;
    return chain_send(chain, RK_MIN(size, stream->messages / 4 + 1));
}

static bool letters_are_due(const struct results *results, const struct chain *chain)
{
    bool due = false;
    for (uint32_t stage = 0; stage < chain->stage_count; stage++)
        due |= results_are_due(&results->letters[stage], chain);
    return due;
}

/* It does not wait while a letter is due, so as to see that as early as can be. */
static bool check_next(struct results *results, const struct chain *chain)
{
    for (uint32_t stage = 0; stage < chain->stage_count; stage++)
        if (results_check_letter(results, chain, stage))
            return true;
    return results_check_output(results, chain, letters_are_due(results, chain) ? 0 : GLANCE_NS);
}

static void run(struct results *results, struct chain *chain)
{
    const struct stream *stream = chain->stream;
    const uint32_t total = stream->messages;
    const uint32_t awaited = stream->pace == MIXED ? total / 2 : stream->pace == UNREAD ? 0 : total;
    bool is_to_fail_over = stream->fails_over;
    int64_t last_moved = rk_now_ns();
    for (uint32_t bursts = 0;;) {
        const bool due =
            results_are_due(&results->outputs, chain) || letters_are_due(results, chain);
        if (!due && chain->sent == total)
            break;
        if (is_to_fail_over && !due && chain->sent > total / 4) {
            lose_gpu_after_a_checkpoint();
            is_to_fail_over = false;
        }
        const bool sent =
            chain->sent < total && (!due || chain->sent > awaited) && send_next(chain, bursts);
        bursts += sent;
        if (sent || check_next(results, chain))
            last_moved = rk_now_ns();
        else if (rk_now_ns() - last_moved > PATIENCE_NS)
            give_verdict(VERDICT_WRONG, "the stream is stuck");
    }
}

/* A change of sender is a choice, which must have reached the host before anything that follows
 * from it. The simulator delays that store too briefly for a fault to show the lack of a fence. */
static void run_counting_fences(struct results *results, struct chain *chain)
{
    static slab message;
    const struct stream *stream = chain->stream;
    for (uint32_t number = 0; number < stream->messages; number++) {
        stream_message(stream, number, message.words);
        send_in_new_trace(chain);
        struct gpusim_path path;
        if (!results_check_output(results, chain, PATIENCE_NS))
            give_verdict(VERDICT_WRONG, "an output is missing");
        const bool is_traced = SIMULATOR(trace_path)(message.words[PARCEL_WORDS - 1], &path);
        SIMULATOR(trace_end)();
        if (is_traced && !path.stored.system_fences && number &&
            stream_key(stream, number) != stream_key(stream, number - 1))
            give_verdict(VERDICT_WRONG, "a reply has gone ahead of the choice that led to it");
    }
}

/* Most streams are resident, as the end of a launch orders everything and would hide a bug. */
static rk_runtime *open_gpu(const struct stream *stream, const char *ptx)
{
    static rk_module module;
    module = planted;
    module.fatbin = read_ptx(ptx);
    rk_runtime_opts opts = { sizeof opts,
                             .backend = RK_BACKEND_CUDA,
                             .residency = stream->is_leased ? RK_EVENT_DRIVEN : RK_RESIDENT,
                             .deadline_ns = PATIENCE_NS,
                             .silence_ns = RK_FOREVER,
                             .checkpoint_ns = stream->fails_over || stream->reuse == REUSES_SAVES
                                                  ? 1000 * CHECKPOINT_US
                                                  : 0 };
    rk_runtime *runtime;
    const int status = rk_open(&module, &opts, &runtime);
    if (status && strstr(rk_last_error(), "intact")) /* the handshake has caught it */
        check(status);
    set_up(status);
    set_up(rk_start(runtime));
    return runtime;
}

static void try_stream(const struct stream *stream, const char *ptx)
{
    static struct results results;
    if (!stream->reuse)
        results_learn(&results, &planted, stream);
    const rk_buffer_binding buffer = stream->has_buffer ? map_buffer() : (rk_buffer_binding){ 0 };
    rk_runtime *runtime = open_gpu(stream, ptx);
    for (uint32_t round = 0; round <= stream->repeats; round++) {
        check(rk_gpu_suspend(runtime, PATIENCE_NS)); /* or each step would cost a launch */
        struct chain chain = chain_build(runtime, stream, &buffer, false);
        declare_host_reads(runtime, &chain);
        set_up(rk_gpu_resume(runtime));
        if (stream->reuse) {
            run_reusing(runtime, &chain);
            continue;
        }
        results_rewind(&results);
        (stream->counts_fences ? run_counting_fences : run)(&results, &chain);
        chain_end_stream(&chain);
        results_check_end(&results, &chain);
    }
    rk_runtime_stats stats = { .size = sizeof stats };
    check(rk_get_runtime_stats(runtime, &stats));
    if (stats.state == RK_DEGRADED && !stream->fails_over) /* failover has hidden a crash */
        give_verdict(VERDICT_WRONG, stats.fallback);
    check(rk_close(runtime));
}

/* A planted bug can also hang a call that has no timeout. */
static void give_up(int signal_number RK_UNUSED)
{
    static const char why[] = "the program hangs\n";
    _Exit(write(STDERR_FILENO, why, sizeof why - 1) > 0 ? VERDICT_WRONG : VERDICT_NOT_RUN);
}

int main(int argc, char **argv)
{
    if (signal(SIGALRM, give_up) == SIG_ERR)
        give_verdict(VERDICT_NOT_RUN, "cannot set an alarm");
    alarm(LONGEST_RUN_S);
    for (const struct stream *stream = streams; stream < streams + stream_count; stream++) {
        if (argc == 1) {
            puts(stream->name);
        } else if (argc == 3 && strcmp(stream->name, argv[2]) == 0) {
            try_stream(stream, argv[1]);
            return 0;
        }
    }
    if (argc > 1)
        give_verdict(VERDICT_NOT_RUN, "Usage: planted-traffic [PTX STREAM]");
    return 0;
}
