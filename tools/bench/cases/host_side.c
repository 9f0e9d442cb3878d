/* Whether one host thread can keep a fast kernel busy. It needs no GPU. */
#include "cases/cases.h"
#include "gpu/stand_in.h"
#include "harness/contest.h"

/* A variant is a set of these, and is also its contender's index. */
enum { ON_CPU_RING = 1, WITH_KEYS = 2, LONG_BURSTS = 4 };

static void play(int variant, double *figures)
{
    size_t burst = variant & LONG_BURSTS ? GPU_BURST : BURST;
    size_t window = variant & LONG_BURSTS ? GPU_WINDOW : WINDOW;
    struct rig rig =
        variant & ON_CPU_RING ? open_spinning_rig(&bench_actors) : open_rig(&bench_actors, 1);
    rig.capacity = 2 * window - 1;
    rig.spin_ns = RK_FOREVER;
    struct ends ends = add_actor(&rig, "echo", NULL);
    struct flow flow = variant & WITH_KEYS ? flow_with_keys(&ends, burst, window)
                                           : flow_in_bursts(&ends, burst, window);
    start_rig(&rig);
    struct stand_in *stand_in = variant & ON_CPU_RING ? NULL : start_stand_in(&ends);
    figures[0] = time_flow(&flow) / 1e6;
    if (stand_in)
        stop_stand_in(stand_in);
    close_rig(&rig);
}

#define CONTENDER(variant, name) [variant] = { name, play, variant }
#define TARGET(variant)                                         \
    {                                                           \
        variant, 0, PEER((variant) | ON_CPU_RING), .least = 0.5 \
    }

void host_side_case(void)
{
    hold_contest(&(struct contest){
        .name = "host-side",
        .title = "bursts of 32-byte messages on a GPU's rings, which a CPU thread echoes",
        .round_ms = 2 * SHORT_ROUND_MS, /* its warm-up then laps the retained slots */
        .rounds = MANY_ROUNDS,
        .measures = { { "rate", "M/s", .more_is_better = true } },
        .contenders = {
            CONTENDER(0, "GPU ring, bursts of 32"),
            CONTENDER(ON_CPU_RING, "CPU ring, bursts of 32"),
            CONTENDER(WITH_KEYS, "GPU ring, bursts of 32, keys"),
            CONTENDER(WITH_KEYS | ON_CPU_RING, "CPU ring, bursts of 32, keys"),
            CONTENDER(LONG_BURSTS, "GPU ring, bursts of 512"),
            CONTENDER(LONG_BURSTS | ON_CPU_RING, "CPU ring, bursts of 512"),
            CONTENDER(LONG_BURSTS | WITH_KEYS, "GPU ring, bursts of 512, keys"),
            CONTENDER(LONG_BURSTS | WITH_KEYS | ON_CPU_RING, "CPU ring, bursts of 512, keys"),
        },
        .targets = { TARGET(0), TARGET(WITH_KEYS), TARGET(LONG_BURSTS),
                     TARGET(LONG_BURSTS | WITH_KEYS) },
    });
}
