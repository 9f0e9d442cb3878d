#include "harness/flow.h"

#include <rk/rk.h>

#include "harness/contest.h"

static void receive_until(struct flow *flow, uint64_t in_flight)
{
    while (flow->sent - flow->received > in_flight) {
        uint64_t left = flow->sent - flow->received;
        size_t count = left < flow->step ? left : flow->step;
        flow->receive(flow->context, flow->received, count);
        flow->received += count;
    }
}

static void send_more(struct flow *flow, uint64_t left)
{
    while (left) {
        size_t count = left < flow->step ? left : flow->step;
        receive_until(flow, flow->window - count);
        flow->send(flow->context, flow->sent, count);
        flow->sent += count;
        left -= count;
    }
}

void run_flow(struct flow *flow, uint64_t count)
{
    send_more(flow, count);
    receive_until(flow, 0);
}

/* Nothing is in flight when the clock starts or stops. */
static double stream_for(struct flow *flow, int64_t length_ns)
{
    uint64_t first = flow->received;
    int64_t began = rk_now_ns();
    do
        send_more(flow, flow->window);
    while (rk_now_ns() - began < length_ns);
    receive_until(flow, 0);
    return (double)(flow->received - first) * 1e9 / (double)(rk_now_ns() - began);
}

double time_flow_for(struct flow *flow, int64_t length_ns)
{
    (void)stream_for(flow, length_ns / 8);
    return stream_for(flow, length_ns);
}

double time_flow(struct flow *flow)
{
    return time_flow_for(flow, settings.round_ns);
}
