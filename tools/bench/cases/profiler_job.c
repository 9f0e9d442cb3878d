/* profiler-job WORKLOAD ELEMENTS runs one job on one worker and checks it, for profiler_off.c. */
#include <stdio.h>
#include <stdlib.h>

#include "workloads/reference.h"

enum { SAMPLES = 4 };
#define PATIENCE_NS (60 * RK_SECOND)

static void must(int status)
{
    if (!status)
        return;
    fprintf(stderr, "profiler-job: %s\n", rk_last_error());
    exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
    struct operands_spec spec = { .backend = RK_BACKEND_SIMD };
    while (argc == 3 && spec.workload < RK_WORKLOADS &&
           strcmp(argv[1], rk_workload_name(spec.workload)) != 0)
        spec.workload++;
    if (argc != 3 || spec.workload == RK_WORKLOADS) {
        fputs("Usage: profiler-job WORKLOAD ELEMENTS\n", stderr);
        return 2;
    }
    spec.job = rk_workload_job_of_size(spec.workload, (uint32_t)strtoul(argv[2], NULL, 10));

    struct operands operands;
    rk_runtime *runtime;
    rk_actor *actor;
    rk_sender *sender;
    rk_receiver *receiver;
    rk_workload_reply reply;
    must(make_operands(&spec, &operands));
    rk_actor_opts opts = operands_actor_opts(&operands);
    must(rk_open(&workload_module,
                 RK_OPTS(rk_runtime_opts, .backend = RK_BACKEND_SIMD, .workers = 1), &runtime));
    must(rk_spawn(runtime, argv[1], &opts, &actor));
    must(rk_receiver_open(actor, NULL, &receiver));
    must(rk_sender_open(actor, NULL, &sender));
    must(rk_start(runtime));
    must(rk_send(sender, 0, &spec.job, sizeof spec.job, PATIENCE_NS));
    must(rk_recv(receiver, &reply, sizeof reply, NULL, PATIENCE_NS));
    must(rk_close(runtime));
    must(check_result(&operands, 0, &reply, SAMPLES));
    free_operands(&operands);
    return 0;
}
