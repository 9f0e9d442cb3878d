#include "harness/jobs.h"

#include "harness/contest.h"
#include "harness/fail.h"
#include "workloads/reference.h"

enum { IN_FLIGHT = 4, SAMPLES = 256 };

struct jobs {
    struct ends ends;
    rk_workload_job job;
    rk_workload_reply first;
};

static void send_jobs(void *context, uint64_t first, size_t count)
{
    const struct jobs *jobs = context;
    for (uint64_t number = first; number < first + count; number++)
        check_rk(rk_send(jobs->ends.sender, 0, &jobs->job, sizeof jobs->job, RK_FOREVER));
}

static void receive_replies(void *context, uint64_t first, size_t count)
{
    struct jobs *jobs = context;
    for (uint64_t number = first; number < first + count; number++) {
        rk_workload_reply reply;
        check_rk(rk_recv(jobs->ends.receiver, &reply, sizeof reply, NULL, RK_FOREVER));
        if (number == 0)
            jobs->first = reply;
        if (reply.checksum != jobs->first.checksum)
            fail_reply(number);
    }
}

void check_job(const struct operands *operands, const rk_workload_reply *reply)
{
    if (operands->spec.backend == RK_BACKEND_CUDA)
        check_rk(fetch_result(operands, 0));
    check_rk(check_result(operands, 0, reply, SAMPLES));
    memset(host_result(operands, 0), 0xff, operands->needs.result_floats * sizeof(float));
}

double time_jobs(struct rig *rig, const struct operands *operands)
{
    rk_actor_opts opts = operands_actor_opts(operands);
    struct jobs jobs = { add_actor(rig, rk_workload_name(operands->spec.workload), &opts),
                         operands->spec.job };
    struct flow flow = { send_jobs, receive_replies, &jobs, 1, settings.quick ? 1 : IN_FLIGHT };
    start_rig(rig);
    double rate = time_flow(&flow);
    close_rig(rig);
    check_job(operands, &jobs.first);
    return rate;
}
