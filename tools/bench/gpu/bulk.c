/* Echoes of 1 MiB messages. */
#include "bulk.h"

#include "gpu/contenders.h"
#include "harness/fail.h"

extern const rk_module bulk_actors;

enum { DEPTH = 3 };

/* One block cannot fill the bus. Actors take turns, where shards would also do, because only an
 * actor of one shard lends its ring, and a copy on the host would be the limit. */
struct actors {
    struct ends ends[MOST_BULK_ACTORS];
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

void bulk_bandwidth(int count, double *figures)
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
