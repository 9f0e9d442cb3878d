#include "gpu/contenders.h"
#include "harness/fail.h"

struct rig open_gpu_rig(const rk_module *module, rk_residency residency, int64_t idle_ns)
{
    rk_runtime_opts opts = { .backend = RK_BACKEND_CUDA,
                             .residency = residency,
                             .idle_ns = idle_ns };
    struct rig rig = open_rig_with(module, opts);
    rig.spin_ns = RK_FOREVER;
    rig.needs_gpu = true;

    /* A display watchdog, for one, turns a resident kernel into a leased one. */
    rk_runtime_stats stats = { sizeof stats };
    check_rk(rk_get_runtime_stats(rig.runtime, &stats));
    if (*stats.notes)
        add_note(stats.notes);
    return rig;
}
