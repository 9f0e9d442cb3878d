/* planted-traffic PTX STREAM sends a stream through that GPU code and checks every output.
 * Without arguments it lists the streams. */
#include <dlfcn.h>
#include <errno.h>
#include <rk/device/module.h>
#include <rk/rk.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "gpusim/gpusim.h"
#include "streams.h"
#include "verdict.h"

enum { LONGEST_BURST = 200, LONGEST_PTX = 4 << 20, CHECKPOINT_US = 2000 };
#define PATIENCE_NS INT64_C(30000000000)

extern const rk_module planted;

struct traffic {
    const struct stream *stream;
    rk_actor *last;
    rk_sender *sender;
    rk_receiver *receiver;
    uint32_t bursts, sent, checked;
};

static _Noreturn void stop(int verdict, const char *why)
{
    fprintf(stderr, "%s\n", why);
    _Exit(verdict); /* the kernel may be in no state to leave */
}

static void set_up(int status)
{
    if (status)
        stop(VERDICT_NOT_RUN, rk_last_error());
}

static void check(int status)
{
    if (status)
        stop(VERDICT_WRONG, rk_last_error());
}

static const unsigned char *read_ptx(const char *path)
{
    static unsigned char text[LONGEST_PTX];
    FILE *file = fopen(path, "r");
    if (!file || !fread(text, 1, sizeof text - 1, file) || !feof(file))
        stop(VERDICT_NOT_RUN, "cannot read the PTX");
    fclose(file);
    return text;
}

/* Lone messages take the doorbell, short bursts one warp, and long ones the whole block. */
static bool send_burst(struct traffic *traffic)
{
    static const uint32_t sizes[] = { 1, 1, 3, LONGEST_BURST, 1, 12, 2, 70, 1, 5, 31 };
    const struct stream *stream = traffic->stream;
    size_t count = sizes[traffic->bursts % (sizeof sizes / sizeof *sizes)];
    if (stream->lone) {
        count = 1;
        usleep(3000);
    }
    uint64_t keys[LONGEST_BURST];
    uint32_t lengths[LONGEST_BURST];
    void *slots;
    int status = rk_reserve(traffic->sender, RK_MIN(count, stream->messages - traffic->sent),
                            &slots, &count, 0);
    if (status == -EAGAIN)
        return false;
    check(status);
    if (count > stream->input_capacity) /* slots kept for failover would take the excess */
        stop(VERDICT_WRONG, "more room was lent than the ring's capacity");
    for (size_t at = 0; at < count; at++, traffic->sent++) {
        uint32_t *words = (uint32_t *)slots + at * stream->words;
        keys[at] = stream_key(stream, traffic->sent);
        lengths[at] = stream_message(stream, traffic->sent, words);
    }
    check(rk_commit(traffic->sender, count, keys, lengths));
    traffic->bursts++;
    return true;
}

static void build_graph(struct traffic *traffic, rk_runtime *runtime)
{
    const struct stream *stream = traffic->stream;
    rk_actor_opts opts = { sizeof opts, .keys = stream->table_capacity,
                           .dead_letters = stream->messages,
                           .when_full = stream->evicts ? RK_TABLE_EVICT : RK_TABLE_DROP };
    rk_actor *first;
    set_up(rk_gpu_suspend(runtime, PATIENCE_NS)); /* or each step would cost a launch */
    set_up(rk_spawn(runtime, stream->type, &opts, &first));
    traffic->last = first;
    if (stream->hop) {
        rk_connect_opts edge = { sizeof edge, .capacity = stream->output_capacity };
        set_up(rk_spawn(runtime, "echo", NULL, &traffic->last));
        set_up(rk_connect(first, traffic->last, &edge));
    }
    rk_sender_opts input = { sizeof input, .capacity = stream->input_capacity };
    rk_receiver_opts output = { sizeof output, .capacity = stream->output_capacity };
    set_up(rk_sender_open(first, &input, &traffic->sender));
    set_up(rk_receiver_open(traffic->last, &output, &traffic->receiver));
    for (int count = 0; stream->stale && count < 3; count++)
        set_up(rk_send_with(traffic->sender,
                            &(rk_send_opts){ sizeof(rk_send_opts), .max_age_ns = 1 }, NULL, 0, 0));
    if (stream->stale) {
        send_burst(traffic);
        usleep(1000);
    }
    set_up(rk_gpu_resume(runtime));
}

/* A message that the table turned away. It spins, so as to see the letter as early as can be. */
static void check_letter(const struct traffic *traffic, uint32_t number)
{
    uint32_t wanted[NOTE_WORDS], got[NOTE_WORDS];
    rk_dead_letter letter = { .size = sizeof letter };
    int64_t end = rk_now_ns() + PATIENCE_NS;
    int status;
    do
        status = rk_take_dead_letter(traffic->last, got, sizeof got, &letter);
    while (status == -EAGAIN && rk_now_ns() < end);
    check(status);
    if (letter.length != stream_message(traffic->stream, number, wanted) ||
        letter.key != stream_key(traffic->stream, number) || memcmp(got, wanted, sizeof got) != 0)
        stop(VERDICT_WRONG, "a dead letter is not the one expected");
}

/* The kernel is idle when it saves, so no later fence covers for the save's own. */
static void lose_gpu_after_a_checkpoint(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    gpusim_arm_fault_fn *arm = driver ? dlsym(driver, "gpusim_arm_fault") : NULL;
    if (!arm)
        stop(VERDICT_NOT_RUN, "this needs the simulated GPU");
    usleep(10 * CHECKPOINT_US);
    arm(GPUSIM_ECC, 0);
}

static void check_next_message(struct traffic *traffic)
{
    note wanted[MOST_OUTPUTS], got;
    uint32_t number = traffic->checked++, count = stream_outputs(traffic->stream, number, wanted);
    if (!count && traffic->stream->words == NOTE_WORDS)
        check_letter(traffic, number);
    for (uint32_t at = 0; at < count; at++) {
        rk_info info = { .size = sizeof info };
        check(rk_recv(traffic->receiver, &got, sizeof got, &info, PATIENCE_NS));
        if (info.key != stream_key(traffic->stream, number) || info.length != sizeof got ||
            memcmp(&got, &wanted[at], sizeof got) != 0)
            stop(VERDICT_WRONG, "an output is not the one expected");
    }
}

/* The first half goes burst by burst, which finds the kernel polling. The second keeps the rings
 * full. */
static void run(struct traffic *traffic)
{
    const uint32_t total = traffic->stream->messages;
    int64_t last_moved = rk_now_ns();
    bool is_to_fail_over = traffic->stream->fails_over;
    while (traffic->checked < total) {
        bool awaited = traffic->checked < traffic->sent;
        if (is_to_fail_over && !awaited && traffic->sent > total / 4) {
            lose_gpu_after_a_checkpoint();
            is_to_fail_over = false;
        }
        bool may_send = traffic->sent < total && (!awaited || traffic->sent > total / 2);
        bool sent = may_send && send_burst(traffic);
        if (!sent && awaited)
            check_next_message(traffic);
        if (sent || awaited)
            last_moved = rk_now_ns();
        else if (rk_now_ns() - last_moved > PATIENCE_NS)
            stop(VERDICT_WRONG, "the input ring stays full");
    }
}

static void check_end(struct traffic *traffic)
{
    note extra;
    const int32_t *params = &traffic->stream->last_params;
    if (*params)
        check(rk_send_params(traffic->sender, params, sizeof *params, PATIENCE_NS));
    check(rk_sender_close(traffic->sender));
    if (rk_recv(traffic->receiver, &extra, sizeof extra, NULL, PATIENCE_NS) != -ENODATA)
        stop(VERDICT_WRONG, "the stream does not end after its last output");
    rk_actor_stats stats = { .size = sizeof stats };
    check(rk_get_actor_stats(traffic->last, &stats));
    if (stats.state != RK_ACTOR_ENDED)
        stop(VERDICT_WRONG, "the end of the stream has overtaken the statistics");
}

int main(int argc, char **argv)
{
    const struct stream *chosen = NULL;
    for (const struct stream *stream = streams; stream < streams + stream_count; stream++)
        if (argc == 1)
            puts(stream->name);
        else if (argc == 3 && strcmp(stream->name, argv[2]) == 0)
            chosen = stream;
    if (argc == 1)
        return 0;
    if (!chosen)
        stop(VERDICT_NOT_RUN, "Usage: planted-traffic [PTX STREAM]");

    static rk_module module;
    module = planted;
    module.fatbin = read_ptx(argv[1]);
    /* Resident, as the end of a launch orders everything and would hide a bug. */
    rk_runtime_opts opts = { sizeof opts,
                             .backend = RK_BACKEND_CUDA,
                             .residency = RK_RESIDENT,
                             .deadline_ns = PATIENCE_NS,
                             .silence_ns = RK_FOREVER,
                             .checkpoint_ns = chosen->fails_over ? 1000 * CHECKPOINT_US : 0 };
    rk_runtime *runtime;
    int status = rk_open(&module, &opts, &runtime);
    if (status && strstr(rk_last_error(), "intact")) /* the handshake has caught it */
        check(status);
    set_up(status);
    set_up(rk_start(runtime));
    for (uint32_t round = 0; round <= chosen->repeats; round++) {
        struct traffic traffic = { chosen };
        build_graph(&traffic, runtime);
        run(&traffic);
        check_end(&traffic);
    }
    rk_runtime_stats stats = { .size = sizeof stats };
    check(rk_get_runtime_stats(runtime, &stats));
    if (stats.state == RK_DEGRADED && !chosen->fails_over) /* failover has hidden a crash */
        stop(VERDICT_WRONG, stats.fallback);
    check(rk_close(runtime));
    return 0;
}
