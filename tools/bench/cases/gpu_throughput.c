#include "cases/cases.h"
#include "gpu/contenders.h"
#include "gpu/device.h"

/* The window covers the bus's latency at well over 100 M messages a second. */
enum { LONG_BURST = 1024, GPU_WINDOW = 16 * LONG_BURST, QUICK_WINDOW = LONG_BURST };

static void play(int burst, double *figures)
{
    size_t window = settings.quick ? QUICK_WINDOW : GPU_WINDOW;
    struct rig rig = open_gpu_rig(&bench_actors, RK_RESIDENT, 0);
    rig.capacity = 2 * window - 1;
    struct ends ends = add_actor(&rig, "echo", NULL);
    struct flow flow =
        burst == 1 ? flow_singly(&ends, window) : flow_in_bursts(&ends, (size_t)burst, window);
    start_rig(&rig);
    figures[0] = time_flow(&flow) / 1e6;
    close_rig(&rig);
}

void gpu_throughput_case(void)
{
    open_device();
    hold_contest(&(struct contest){
        .name = "gpu-throughput",
        .title = "32-byte messages from one thread to one resident actor and back",
        .round_ms = 120,
        .measures = { { "rate", "M/s", .more_is_better = true } },
        .contenders = {
            { "rk, singly", play, 1 },
            { "rk, bursts of 32", play, BURST },
            { "rk, bursts of 1,024", play, LONG_BURST },
        },
    });
    close_device();
}
