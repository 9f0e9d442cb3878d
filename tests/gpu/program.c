#include "program.h"

#include <stdio.h>

enum { IN_FLIGHT = 4 };

struct rk_driver cu;
void *primary_context;

void use_cuda(int ordinal)
{
    char why[RK_TEXT_SIZE] = "";
    int device = 0;
    cr_assert(rk_driver_load(&cu, why, sizeof why), "%s", why);
    MUST_CU(cuDeviceGet(&device, ordinal));
    MUST_CU(cuDevicePrimaryCtxRetain(&primary_context, device));
    MUST_CU(cuCtxSetCurrent(primary_context));
}

uint64_t launches(const struct rig *rig)
{
    return actor_stats(rig->actor).invocations;
}

/* NULL, or what went wrong. */
static const char *echo_some(const struct rig *rig, uint64_t first)
{
    numbered message;
    for (uint64_t number = first; number < first + IN_FLIGHT; number++)
        if (try_number(rig->sender, number, PATIENCE))
            return rk_last_error();
    for (uint64_t number = first; number < first + IN_FLIGHT; number++) {
        if (rk_recv(rig->receiver, &message, sizeof message, NULL, PATIENCE))
            return rk_last_error();
        if (!is_numbered(&message, number))
            return "a message was lost, doubled or damaged";
    }
    return NULL;
}

static void *run_flow(void *argument)
{
    struct flow *flow = argument;
    int64_t end = rk_now_ns() + PATIENCE;
    const char *failure = NULL;
    while (!failure && !__atomic_load_n(&flow->stopping, __ATOMIC_RELAXED)) {
        failure = rk_now_ns() < end ? echo_some(flow->rig, flow_count(flow))
                                    : "the test waited for as long as the traffic flowed";
        __atomic_add_fetch(&flow->echoed, failure ? 0 : IN_FLIGHT, __ATOMIC_RELAXED);
    }
    snprintf(flow->failure, sizeof flow->failure, "%s", failure ? failure : "");
    return NULL;
}

void flow_start(struct flow *flow, const struct rig *rig)
{
    *flow = (struct flow){ .rig = rig };
    MUST_EQUAL(pthread_create(&flow->thread, NULL, run_flow, flow), 0);
    flow_await_progress(flow);
}

uint64_t flow_count(const struct flow *flow)
{
    return __atomic_load_n(&flow->echoed, __ATOMIC_RELAXED);
}

/* Two rounds, as the first may have been handled already. */
void flow_await_progress(const struct flow *flow)
{
    uint64_t before = flow_count(flow);
    WAIT_UNTIL(flow_count(flow) > before + IN_FLIGHT);
}

uint64_t flow_stop(struct flow *flow)
{
    __atomic_store_n(&flow->stopping, true, __ATOMIC_RELAXED);
    MUST_EQUAL(pthread_join(flow->thread, NULL), 0);
    cr_assert(!*flow->failure, "%s", flow->failure);
    return flow->echoed;
}
