#include "host.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "fail.h"
#include "machine.h"
#include "path.h"
#include "script.h"
#include "trace.h"

/* After the warm-up, rk samples the latency of as few messages as it does in a long run. */
enum { WARM_UP_TRIPS = 64, TRIPS = 31 };

/* After this much silence rk samples every message, as it does after any longer one. */
enum { SILENCE = 200000, SILENCE_SPREAD = 20000, SILENT_TRIPS = 64 };

/* 0.1 ms for a kernel to start and attach its actors, and 20 ms before a reply counts as lost. */
enum { SETTLING = RELAUNCH + 200000, PATIENCE = 40000000 };

bool wants_trace;

struct trip {
    int64_t sent_at, replied_at;
    struct path path;
    struct aftermath aftermath;
};

static void wait_until(int64_t time)
{
    while (gpu.now < time)
        script_run(time);
}

static void check_patience(int64_t since, uint64_t number)
{
    if (gpu.now >= since + PATIENCE)
        fail("the reply to message %" PRIu64 " has not come in 20 ms of the GPU's time", number);
}

static void make_trip(struct traffic traffic, uint64_t number, struct trip *trip)
{
    *trip = (struct trip){ .sent_at = gpu.now };
    path_before_send();
    if (traffic.send(number, 1) != 1)
        fail("there is no room for lone message %" PRIu64, number);
    path_after_send();
    do {
        check_patience(trip->sent_at, number);
        script_run(trip->sent_at + PATIENCE);
    } while (!traffic.receive(number));
    trace_reply();
    trip->replied_at = gpu.now;
    trip->path = path_of_reply(gpu.host_writer, &trip->aftermath);
}

static int by_value(const void *one, const void *other)
{
    double a = *(const double *)one, b = *(const double *)other;
    return (a > b) - (a < b);
}

/* An unknown value counts as infinite. */
static double median(double *values)
{
    qsort(values, TRIPS, sizeof *values, by_value);
    return isinf(values[TRIPS / 2]) ? NAN : values[TRIPS / 2];
}

static struct trips summarize(const struct trip *trips)
{
    enum { TIME, ON_GPU, TO_REPLY, FENCES, CROSSINGS, TO_POLL, SYSTEM_FENCES, FIGURES };
    double figures[FIGURES][TRIPS];
    for (int at = 0; at < TRIPS; at++) {
        const struct trip *trip = &trips[at];
        double no_path = trip->path.trip ? 0 : INFINITY;
        double no_poll = trip->aftermath.has_polled ? 0 : INFINITY;
        figures[TIME][at] = (double)(trip[1].sent_at - trip->sent_at);
        figures[ON_GPU][at] = no_path + (double)(trip->replied_at - trip->path.began);
        figures[TO_REPLY][at] = no_path + trip->path.instructions;
        figures[FENCES][at] = no_path + trip->path.fences;
        figures[CROSSINGS][at] = no_path + trip->path.crossings;
        figures[TO_POLL][at] = no_poll + trip->aftermath.instructions;
        figures[SYSTEM_FENCES][at] = no_poll + trip->aftermath.system_fences;
    }
    double cycles = median(figures[TIME]);
    const struct trip *typical = trips;
    while ((double)(typical[1].sent_at - typical->sent_at) != cycles)
        typical++;
    if (wants_trace)
        trace_print(typical->sent_at, typical[1].sent_at);
    return (struct trips){ cycles / CYCLES_PER_NS,        median(figures[ON_GPU]) / CYCLES_PER_NS,
                           median(figures[TO_REPLY]),     median(figures[FENCES]),
                           median(figures[CROSSINGS]),    median(figures[TO_POLL]),
                           median(figures[SYSTEM_FENCES]) };
}

struct trips time_trips(struct traffic traffic)
{
    struct trip trips[WARM_UP_TRIPS + TRIPS + 1];
    wait_until(gpu.now + SETTLING);
    for (size_t number = 0; number < sizeof trips / sizeof *trips; number++) {
        if (wants_trace && number == WARM_UP_TRIPS)
            trace_begin();
        make_trip(traffic, number, &trips[number]);
        wait_until(gpu.now + HOST_TURN);
    }
    path_stop();
    return summarize(trips + WARM_UP_TRIPS);
}

/* Returns the mean. Multiples of the golden ratio spread the sends over the phases of a poll. */
double time_after_silence(struct traffic traffic)
{
    enum { WARM_UP = 4 };
    struct trip trip;
    int64_t cycles = 0;
    wait_until(gpu.now + SETTLING);
    for (int number = 0; number < WARM_UP + SILENT_TRIPS; number++) {
        wait_until(gpu.now + SILENCE + (int64_t)(fmod(number * 0.6180339887, 1) * SILENCE_SPREAD));
        make_trip(traffic, number, &trip);
        cycles += number < WARM_UP ? 0 : trip.replied_at - trip.sent_at + HOST_TURN;
    }
    path_stop();
    return (double)cycles / SILENT_TRIPS / CYCLES_PER_NS;
}

struct flow {
    struct traffic traffic;
    size_t burst, window;
    uint64_t sent, received, total;
    int64_t *due; /* for each burst, when its room in the window came free */
};

/* Returns when it is worth trying again, unless the GPU stores something before. */
static int64_t send_what_is_due(struct flow *flow)
{
    while (flow->sent < flow->total) {
        uint64_t burst = flow->sent / flow->burst, end = (burst + 1) * flow->burst;
        if (end > flow->received + flow->window)
            break;
        if (flow->due[burst] > gpu.now)
            return flow->due[burst];
        size_t count = flow->traffic.send(flow->sent, end - flow->sent);
        if (!count) /* A checkpoint makes room, and rk's own threads commit it. */
            return gpu.now + HOST_TURN;
        flow->sent += count;
    }
    return gpu.now + PATIENCE;
}

static void flow_until(struct flow *flow, uint64_t received)
{
    for (int64_t heard_at = gpu.now; flow->received < received;) {
        check_patience(heard_at, flow->received);
        script_run(send_what_is_due(flow));
        for (size_t count; (count = flow->traffic.receive(flow->received)); heard_at = gpu.now) {
            trace_reply();
            while (count--)
                if (++flow->received % flow->burst == 0)
                    flow->due[(flow->received + flow->window) / flow->burst - 1] =
                        gpu.now + HOST_TURN;
        }
    }
}

/* One window warms up, and two more keep the ring full until the measured ones have come back. */
struct rate time_flow(struct traffic traffic, size_t burst, size_t window, size_t windows)
{
    struct flow flow = { traffic, burst, window, .total = (windows + 3) * window };
    flow.due = allocate((flow.total + window) / burst, sizeof *flow.due);
    wait_until(gpu.now + SETTLING);
    flow_until(&flow, window);
    int64_t began = gpu.now;
    uint64_t first = flow.received, instructions = gpu.instructions;
    flow_until(&flow, windows * window);
    int64_t traced = gpu.now;
    if (wants_trace)
        trace_begin();
    flow_until(&flow, (windows + 1) * window);
    if (wants_trace)
        trace_print(traced, gpu.now);
    double messages = (double)(flow.received - first);
    struct rate rate = { messages / (double)(gpu.now - began) * CYCLES_PER_NS * 1e9,
                         (double)(gpu.instructions - instructions) / messages };
    flow_until(&flow, flow.total);
    free(flow.due);
    return rate;
}
