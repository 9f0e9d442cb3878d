/* iceoryx through its C binding: a client and an echo, each a process with a publisher and a polled
 * subscriber. Messages are written and read in the loaned chunks. RouDi must be running. */
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <iceoryx_binding_c/log.h>
#include <iceoryx_binding_c/publisher.h>
#include <iceoryx_binding_c/runtime.h>
#include <iceoryx_binding_c/subscriber.h>

#include "harness/process.h"
#include "peers/harness.h"

enum { CONNECTING_US = 200 };

struct round {
    enum polling polling;
    atomic_int connected; /* sides */
    atomic_bool is_over;
    double figures[MOST_MEASURES];
};

struct side {
    iox_pub_storage_t publisher_storage;
    iox_sub_storage_t subscriber_storage;
    iox_pub_t publisher;
    iox_sub_t subscriber;
    enum polling polling;
};

/* What is published before its subscriber is connected is lost, so each side waits for both. */
static void open_side(struct side *side, struct round *round, const char *writes, const char *reads)
{
    char name[64];
    snprintf(name, sizeof name, "rk-bench-%d", (int)getpid());
    iox_set_loglevel(Iceoryx_LogLevel_Error);
    iox_runtime_init(name);
    side->polling = round->polling;
    side->publisher = iox_pub_init(&side->publisher_storage, "rk-bench", "echo", writes, NULL);
    side->subscriber = iox_sub_init(&side->subscriber_storage, "rk-bench", "echo", reads, NULL);
    while (!iox_pub_has_subscribers(side->publisher))
        usleep(CONNECTING_US);
    for (round->connected++; round->connected < 2;)
        usleep(CONNECTING_US);
}

static void close_side(const struct side *side)
{
    iox_sub_deinit(side->subscriber);
    iox_pub_deinit(side->publisher);
}

static inline message *loan(const struct side *side)
{
    void *chunk;
    if (iox_pub_loan_chunk(side->publisher, &chunk, sizeof(message)) != AllocationResult_SUCCESS)
        fail("iox_pub_loan_chunk failed");
    return chunk;
}

/* NULL if nothing has come. */
static inline const message *take(const struct side *side)
{
    const void *chunk;
    enum iox_ChunkReceiveResult result = iox_sub_take_chunk(side->subscriber, &chunk);
    if (result == ChunkReceiveResult_SUCCESS)
        return chunk;
    if (result != ChunkReceiveResult_NO_CHUNK_AVAILABLE)
        fail("iox_sub_take_chunk failed");
    between_polls(side->polling);
    return NULL;
}

/* It borrows the reply's chunk before the request comes, and releases that after replying. */
static void run_echo(void *argument)
{
    struct round *round = argument;
    struct side side;
    open_side(&side, round, "replies", "requests");
    message *reply = loan(&side);
    while (!atomic_load_explicit(&round->is_over, memory_order_relaxed)) { /* it guards no data */
        const message *request = take(&side);
        if (!request)
            continue;
        *reply = *request;
        iox_pub_publish_chunk(side.publisher, reply);
        iox_sub_release_chunk(side.subscriber, request);
        reply = loan(&side);
    }
    iox_pub_release_chunk(side.publisher, reply);
    close_side(&side);
}

struct client {
    struct side side;
    message *request;
    const message *reply;
};

/* The chunks' bookkeeping is done while the request is on its way. */
static void trip(void *context, uint64_t number)
{
    struct client *client = context;
    *client->request = make_message(number);
    iox_pub_publish_chunk(client->side.publisher, client->request);
    if (client->reply)
        iox_sub_release_chunk(client->side.subscriber, client->reply);
    client->request = loan(&client->side);
    while (!(client->reply = take(&client->side)))
        continue;
    check_reply(client->reply, number);
}

static void run_client(void *argument)
{
    struct round *round = argument;
    struct client client = { 0 };
    open_side(&client.side, round, "requests", "replies");
    client.request = loan(&client.side);
    time_trips(trip, &client, 0, round->figures);
    round->is_over = true;
    iox_pub_release_chunk(client.side.publisher, client.request);
    iox_sub_release_chunk(client.side.subscriber, client.reply);
    close_side(&client.side);
}

/* The variant is an `enum polling`. */
round_fn iceoryx_round_trip;
void iceoryx_round_trip(int variant, double *figures)
{
    struct round *round = allocate_shared(sizeof *round);
    round->polling = (enum polling)variant;
    start_process_at(WORKER_SEAT, run_echo, round);
    start_process_at(CLIENT_SEAT, run_client, round);
    join_processes(2);
    memcpy(figures, round->figures, sizeof round->figures);
    free_shared(round, sizeof *round);
}
