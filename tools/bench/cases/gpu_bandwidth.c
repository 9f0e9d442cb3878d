#include "bulk.h"
#include "cases/cases.h"
#include "gpu/contenders.h"
#include "gpu/device.h"
#include "harness/fail.h"

extern const rk_module bulk_actors;

enum { ONE_ACTOR, MANY_ACTORS, FEW_STREAMS, MANY_STREAMS };
enum { COPIES = PEER(FEW_STREAMS) | PEER(MANY_STREAMS) };
enum { ACTORS = 8, QUICK_ACTORS = 2, DEPTH = 3 };

/* One block cannot fill the bus. Actors take turns, where shards would also do, because only an
 * actor of one shard lends its ring, and a copy on the host would be the limit. */
struct actors {
    struct ends ends[ACTORS];
    size_t count, window;
};

static void send_bulk(void *context, uint64_t first, size_t count)
{
    const struct actors *actors = context;
    for (uint64_t number = first; number < first + count; number++) {
        rk_sender *sender = actors->ends[number % actors->count].sender;
        void *room;
        size_t lent;
        check_rk(rk_reserve(sender, 1, &room, &lent, RK_FOREVER));
        write_bulk(room, number, actors->window);
        check_rk(rk_commit(sender, 1, NULL, NULL));
    }
}

static void receive_bulk(void *context, uint64_t first, size_t count)
{
    const struct actors *actors = context;
    for (uint64_t number = first; number < first + count; number++) {
        rk_receiver *receiver = actors->ends[number % actors->count].receiver;
        rk_burst burst;
        check_rk(rk_peek(receiver, 1, &burst, RK_FOREVER));
        if (burst.envelopes->length != sizeof(bulk) ||
            !is_bulk(burst.messages, number, actors->window))
            fail_reply(number);
        check_rk(rk_release(receiver, 1));
    }
}

static void play(int count, double *figures)
{
    struct actors actors = { .count = (size_t)count,
                             .window = (size_t)count * (settings.quick ? 1 : DEPTH) };
    struct flow flow = { send_bulk, receive_bulk, &actors, 1, actors.window };
    struct rig rig = open_gpu_rig(&bulk_actors, RK_RESIDENT, 0);
    rig.capacity = DEPTH;
    for (int at = 0; at < count; at++)
        actors.ends[at] = add_actor(&rig, "bulk_echo", NULL);
    start_rig(&rig);
    figures[0] = time_flow(&flow) * sizeof(bulk) / 1e9;
    close_rig(&rig);
}

void gpu_bandwidth_case(void)
{
    open_device();
    hold_contest(&(struct contest){
        .name = "gpu-bandwidth",
        .title = "1 MiB messages to the GPU and back, counted once",
        .round_ms = 100,
        .measures = { { "bandwidth", "GB/s", .more_is_better = true } },
        .contenders = {
            [ONE_ACTOR] = { "rk, one actor", play, 1 },
            [MANY_ACTORS] = { "rk, several actors", play, settings.quick ? QUICK_ACTORS : ACTORS },
            [FEW_STREAMS] = { "async copies, 3 streams", copy_bandwidth, 3 },
            [MANY_STREAMS] = { "async copies, 8 streams", copy_bandwidth, 8 },
        },
        .targets = { { MANY_ACTORS, 0, COPIES, .least = 0.85 }, { ONE_ACTOR, 0, COPIES } },
    });
    close_device();
}
