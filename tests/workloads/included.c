/* A workload in a module of the user's, fed by the user's own actor. */
#ifndef RK_SGEMM
#include <cblas.h>
#endif

#include "support/support.h"
#include "workloads/reference.h"

extern const rk_module included_module;

Test(included, beside_an_actor_that_makes_its_jobs)
{
    const uint32_t side = 67;
    const bool on_gpu = backend_under_test() == RK_BACKEND_CUDA;
    rk_runtime *runtime =
        open_runtime(&included_module, &(rk_runtime_opts){ .recovery = RK_RECOVERY_STOP });
    struct operands operands;
    MUST(make_operands(
        &(struct operands_spec){
            RK_GEMM, { side, side, side }, backend_under_test(), .runtime = runtime },
        &operands));
#ifndef RK_SGEMM
    openblas_set_num_threads(2);
#endif

    rk_actor_opts opts = operands_actor_opts(&operands);
    opts.blocks = 0; /* the type's own */
    rk_actor *square = spawn_actor(runtime, "square", NULL),
             *gemm = spawn_actor(runtime, "gemm", &opts);
    MUST(rk_connect(square, gemm, NULL));
    rk_sender *sender = open_sender(square, NULL);
    rk_receiver *receiver = open_receiver(gemm, NULL);
    MUST(rk_start(runtime));
    rk_workload_reply reply;
    MUST(rk_send(sender, 0, &side, sizeof side, PATIENCE));
    receive(receiver, &reply, sizeof reply);

    MUST(rk_gpu_suspend(runtime, PATIENCE));
    if (on_gpu)
        MUST(fetch_result(&operands, 0));
#ifndef RK_SGEMM
    MUST_EQUAL(openblas_get_num_threads(), 1);
#endif
    MUST(check_result(&operands, 0, &reply, UINT64_MAX));
    MUST(rk_gpu_resume(runtime));
    MUST(rk_close(runtime));
    free_operands(&operands);
}
