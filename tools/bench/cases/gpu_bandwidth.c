#include "cases/cases.h"
#include "gpu/contenders.h"
#include "gpu/device.h"

enum { ONE_ACTOR, MANY_ACTORS, FEW_STREAMS, MANY_STREAMS };
enum { COPIES = PEER(FEW_STREAMS) | PEER(MANY_STREAMS) };
enum { QUICK_ACTORS = 2 };

void gpu_bandwidth_case(void)
{
    open_device();
    hold_contest(&(struct contest){
        .name = "gpu-bandwidth",
        .title = "1 MiB messages to the GPU and back, counted once",
        .round_ms = 100,
        .measures = { { "bandwidth", "GB/s", .more_is_better = true } },
        .contenders = {
            [ONE_ACTOR] = { "rk, one actor", bulk_bandwidth, 1 },
            [MANY_ACTORS] = { "rk, several actors", bulk_bandwidth,
                              settings.quick ? QUICK_ACTORS : MOST_BULK_ACTORS },
            [FEW_STREAMS] = { "async copies, 3 streams", copy_bandwidth, 3 },
            [MANY_STREAMS] = { "async copies, 8 streams", copy_bandwidth, 8 },
        },
        .targets = { { MANY_ACTORS, 0, COPIES, .least = 0.85 }, { ONE_ACTOR, 0, COPIES } },
    });
    close_device();
}
