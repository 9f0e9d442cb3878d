/* Streaming without a resident kernel: for each batch an async copy, a launch and the way back.
 * Larger batches go faster and take longer, so it looks for the fastest that is quick enough. */
#include "gpu/contenders.h"
#include "gpu/device.h"
#include "harness/cpus.h"
#include "harness/fail.h"

enum { MOST_STREAMS = 4, LEAST_BATCH = 32, MOST_BATCH = 1 << 16, BISECTIONS = 3 };
enum { THREADS = 256, THREADS_A_MESSAGE = sizeof(message) / 16, TRIAL_NS = 1500000 };

/* Where no batch is quick enough, it may take this much longer than its smallest does. */
#define LEEWAY 1.25

struct lane {
    message *sent, *replies;
    uint64_t mapped_replies, input, output;
    void *stream;
};

/* Each stream has one batch in flight. */
struct batcher {
    struct lane *lanes;
    void *kernel;
    size_t streams, batch;
    bool copies_back; /* or else the kernel writes to mapped memory, which saves a call */
    double rate;      /* in its trial */
};

static struct lane *lane_of(const struct batcher *batcher, uint64_t first)
{
    return &batcher->lanes[first / batcher->batch % batcher->streams];
}

WIDE_VECTORS static void send_batch(void *context, uint64_t first, size_t count)
{
    const struct batcher *batcher = context;
    struct lane *lane = lane_of(batcher, first);
    message *sent = lane->sent;
    size_t bytes = count * sizeof *sent;
    uint32_t threads = (uint32_t)count * THREADS_A_MESSAGE;
    uint64_t *output = batcher->copies_back ? &lane->output : &lane->mapped_replies;
    for (size_t at = 0; at < count; at++)
        sent[at] = make_message(first + at);
    CU(cuMemcpyHtoDAsync, lane->input, sent, bytes, lane->stream);
    CU(cuLaunchKernel, batcher->kernel, (threads + THREADS - 1) / THREADS, 1, 1, THREADS, 1, 1, 0,
       lane->stream, (void *[]){ &lane->input, output, &threads }, NULL);
    if (batcher->copies_back)
        CU(cuMemcpyDtoHAsync, lane->replies, lane->output, bytes, lane->stream);
}

WIDE_VECTORS static void receive_batch(void *context, uint64_t first, size_t count)
{
    const struct lane *lane = lane_of(context, first);
    CU(cuStreamSynchronize, lane->stream);
    for (size_t at = 0; at < count; at++)
        check_reply(&lane->replies[at], first + at);
}

/* Numbers go on rising from run to run, so that an old reply in a buffer is never right. */
static double run(struct batcher *batcher, int64_t length_ns)
{
    static uint64_t used;
    size_t window = batcher->streams * batcher->batch;
    uint64_t first = (used / window + 1) * window;
    struct flow flow = { send_batch, receive_batch, batcher, batcher->batch, window, first, first };
    double rate = time_flow_for(&flow, length_ns);
    used = flow.sent;
    return rate;
}

/* Returns the latency in ns. */
static double try_batch(struct batcher *batcher, size_t batch)
{
    batcher->batch = batch;
    batcher->rate = run(batcher, TRIAL_NS);
    return latency_ns(batcher->streams * batch, batcher->rate);
}

/* Doubles the batch, then bisects, and keeps in `best` whatever is faster and quick enough. */
static void try_batches(struct batcher trial, double most_ns, struct batcher *best)
{
    size_t fits = 0, fails = 0, batch = LEAST_BATCH;
    for (int left = BISECTIONS; batch <= MOST_BATCH && left >= 0; left -= fails > 0) {
        if (try_batch(&trial, batch) > most_ns) {
            fails = batch;
        } else {
            fits = batch;
            if (trial.rate > best->rate)
                *best = trial;
        }
        batch = fails ? (fits + fails) / 2 : 2 * batch;
    }
}

static struct batcher best_within(struct batcher smallest, double most_ns)
{
    double least_ns = LEEWAY * try_batch(&smallest, LEAST_BATCH);
    struct batcher best = smallest, trial = smallest;
    if (most_ns < least_ns) {
        add_note("Where batches cannot be as quick as rk, they are allowed to take longer.");
        most_ns = least_ns;
    }
    for (trial.streams = 1; trial.streams <= MOST_STREAMS; trial.streams++)
        for (int copies_back = 0; copies_back < 2; copies_back++) {
            trial.copies_back = copies_back;
            try_batches(trial, most_ns, &best);
        }
    return best;
}

/* Both ways back, with batches that do not fill their last block. */
static struct batcher check_only(struct batcher batcher)
{
    batcher.streams = 2;
    (void)try_batch(&batcher, THREADS + 1);
    batcher.copies_back = true;
    return batcher;
}

void stream_batches(double most_ns, double *figures)
{
    struct lane lanes[MOST_STREAMS];
    size_t bytes = (settings.quick ? 2 * THREADS : MOST_BATCH) * sizeof(message);
    pin_to_seat(CLIENT_SEAT);
    for (struct lane *lane = lanes; lane < lanes + MOST_STREAMS; lane++) {
        lane->sent = allocate_pinned(bytes, NULL);
        lane->replies = allocate_pinned(bytes, &lane->mapped_replies);
        lane->stream = open_stream();
        CU(cuMemAlloc, &lane->input, bytes);
        CU(cuMemAlloc, &lane->output, bytes);
    }

    struct batcher batcher = { lanes, find_kernel("return_batch"), .streams = 1 };
    batcher = settings.quick ? check_only(batcher) : best_within(batcher, most_ns);
    give_stream_figures(batcher.streams * batcher.batch, run(&batcher, settings.round_ns), figures);

    for (struct lane *lane = lanes; lane < lanes + MOST_STREAMS; lane++) {
        CU(cuStreamDestroy, lane->stream);
        CU(cuMemFree, lane->output);
        CU(cuMemFree, lane->input);
        CU(cuMemFreeHost, lane->replies);
        CU(cuMemFreeHost, lane->sent);
    }
}
