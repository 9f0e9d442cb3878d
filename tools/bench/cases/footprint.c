#include "cases/cases.h"
#include "harness/contest.h"
#include "harness/rig.h"
#include "harness/usage.h"

enum { LONG_STREAM, SHORT_STREAM };
enum { MESSAGES = 1000000, QUICK_DIVISOR = 200 };

static struct rig stream_through_rig(uint64_t messages)
{
    struct rig rig = open_rig(&bench_actors, 1);
    rig.capacity = SLOTS - 1;
    struct ends ends = add_actor(&rig, "echo", NULL);
    struct flow flow = flow_singly(&ends, WINDOW);
    start_rig(&rig);
    run_flow(&flow, settings.quick ? messages / QUICK_DIVISOR : messages);
    return rig;
}

static void play_stream(int messages, double *figures)
{
    struct rig rig = stream_through_rig((uint64_t)messages);
    figures[0] = resident_mib();
    close_rig(&rig);
}

/* The clock starts at the last reply, so the worker's spinning before it sleeps is counted. */
static void play_idle(int variant, double *figures)
{
    (void)variant;
    struct rig rig = stream_through_rig(MESSAGES / 100);
    figures[0] = load_while_sleeping(settings.round_ns);
    close_rig(&rig);
}

void footprint_case(void)
{
    hold_contest(&(struct contest){
        .name = "footprint-memory",
        .title = "the whole process's resident memory at the end of a stream",
        .measures = { { "memory", "MiB" } },
        .contenders = {
            [LONG_STREAM] = { "ten million messages", play_stream, 10 * MESSAGES },
            [SHORT_STREAM] = { "one million messages", play_stream, MESSAGES },
        },
        .targets = { { LONG_STREAM, 0, PEER(SHORT_STREAM), .most = 1.05 } },
    });
    hold_contest(&(struct contest){
        .name = "footprint-idle",
        .title = "a runtime whose traffic has stopped",
        .round_ms = 400,
        .measures = { { "load", "% of a core" } },
        .contenders = { { "rk", play_idle } },
        .targets = { { .most = 2 } },
    });
}
