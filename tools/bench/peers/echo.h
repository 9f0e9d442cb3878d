/* A 32-byte echo through a second thread, over any queue with one producer and one consumer. It is
 * C and C++, and a peer's file includes it last, so that all its calls are inlined. That file has
 * defined `struct queue`, ECHO_NAME(name), which prefixes the two round_fns here, and these:
 *
 *   struct queue *open_queue(enum polling);          for SLOTS - 1 messages
 *   void close_queue(struct queue *);
 *   bool put(struct queue *, const message *);
 *   bool take(struct queue *, message *);
 * with QUEUE_HAS_BURSTS:
 *   size_t put_some(struct queue *, const message *, size_t most);
 *   size_t take_some(struct queue *, message *, size_t most);
 * with QUEUE_LENDS, where a count of 0 needs no second call:
 *   size_t reserve(struct queue *, message **, size_t most);   void commit(struct queue *, size_t);
 *   size_t peek(struct queue *, message **, size_t most);      void release(struct queue *,
 * size_t);
 */
#ifndef BENCH_ECHO_H
#define BENCH_ECHO_H

#include <rk/rk.h>

/* The most that the echo takes at once. */
enum { ECHO_BURST = 256 };

/* Well under the time that a window of messages takes. */
enum { NAP_NS = 5000 };

#ifdef __cplusplus
namespace
{
#endif

struct pair {
    alignas(128) struct queue *there;
    struct queue *back;
    enum polling polling;
    bool stop; /* relaxed, as it guards no data */
};

/* The way out of the echo's wait. The harness's alarm ends any other. */
static inline bool idle(struct pair *pair, enum polling polling)
{
    int64_t until = polling == NAPPING ? rk_now_ns() + NAP_NS : 0;
    do
        between_polls(polling);
    while (until && rk_now_ns() < until);
    return !__atomic_load_n(&pair->stop, __ATOMIC_RELAXED);
}

static void *echo_singly(void *context)
{
    const struct pair pair = *(struct pair *)context;
    do
        for (message got; take(pair.there, &got);)
            while (!put(pair.back, &got))
                between_polls(pair.polling);
    while (idle((struct pair *)context, pair.polling));
    return NULL;
}

static inline void send_singly(void *context, uint64_t first, size_t count)
{
    const struct pair pair = *(struct pair *)context;
    for (uint64_t number = first; number < first + count; number++) {
        const message sent = make_message(number);
        while (!put(pair.there, &sent))
            between_polls(pair.polling);
    }
}

static inline void receive_singly(void *context, uint64_t first, size_t count)
{
    const struct pair pair = *(struct pair *)context;
    for (uint64_t number = first; number < first + count; number++) {
        message reply;
        while (!take(pair.back, &reply))
            between_polls(pair.polling);
        check_reply(&reply, number);
    }
}

#ifdef QUEUE_HAS_BURSTS
static inline void put_all(struct queue *queue, const message *messages, size_t count,
                           enum polling polling)
{
    for (size_t done = 0; (done += put_some(queue, messages + done, count - done)) < count;)
        between_polls(polling);
}

static void *echo_bursts(void *context)
{
    const struct pair pair = *(struct pair *)context;
    alignas(64) message got[ECHO_BURST];
    do
        for (size_t count; (count = take_some(pair.there, got, ECHO_BURST));)
            put_all(pair.back, got, count, pair.polling);
    while (idle((struct pair *)context, pair.polling));
    return NULL;
}

static void send_burst(void *context, uint64_t first, size_t count)
{
    const struct pair pair = *(struct pair *)context;
    alignas(64) message sent[BURST];
    for (size_t at = 0; at < count; at++)
        sent[at] = make_message(first + at);
    put_all(pair.there, sent, count, pair.polling);
}

static void receive_burst(void *context, uint64_t first, size_t count)
{
    const struct pair pair = *(struct pair *)context;
    alignas(64) message replies[BURST];
    for (size_t got; count; count -= got, first += got) {
        while (!(got = take_some(pair.back, replies, count)))
            between_polls(pair.polling);
        for (size_t at = 0; at < got; at++)
            check_reply(&replies[at], first + at);
    }
}
#endif

#ifdef QUEUE_LENDS
static void *echo_in_place(void *context)
{
    const struct pair pair = *(struct pair *)context;
    message *got, *room;
    do
        for (size_t count, lent; (count = peek(pair.there, &got, ECHO_BURST));) {
            while (!(lent = reserve(pair.back, &room, count)))
                between_polls(pair.polling);
            for (size_t at = 0; at < lent; at++)
                room[at] = got[at];
            commit(pair.back, lent);
            release(pair.there, lent);
        }
    while (idle((struct pair *)context, pair.polling));
    return NULL;
}

static void send_in_place(void *context, uint64_t first, size_t count)
{
    const struct pair pair = *(struct pair *)context;
    for (size_t lent; count; count -= lent, first += lent) {
        message *room;
        while (!(lent = reserve(pair.there, &room, count)))
            between_polls(pair.polling);
        for (size_t at = 0; at < lent; at++)
            room[at] = make_message(first + at);
        commit(pair.there, lent);
    }
}

static void receive_in_place(void *context, uint64_t first, size_t count)
{
    const struct pair pair = *(struct pair *)context;
    for (size_t got; count; count -= got, first += got) {
        message *replies;
        while (!(got = peek(pair.back, &replies, count)))
            between_polls(pair.polling);
        for (size_t at = 0; at < got; at++)
            check_reply(&replies[at], first + at);
        release(pair.back, got);
    }
}
#endif

struct parts {
    void *(*echo)(void *);
    step_fn *send, *receive;
};

static struct parts parts_of(int variant)
{
    int style = variant & ~POLLING_BITS;
    struct parts parts = { echo_singly, send_singly, receive_singly };
#ifdef QUEUE_HAS_BURSTS
    if (style != ALL_SINGLY)
        parts.echo = echo_bursts;
    if (style == ALL_IN_BURSTS) {
        parts.send = send_burst;
        parts.receive = receive_burst;
    }
#endif
#ifdef QUEUE_LENDS
    if (style == ECHO_IN_BURSTS || style == ALL_IN_PLACE)
        parts.echo = echo_in_place;
    if (style == ALL_IN_PLACE) {
        parts.send = send_in_place;
        parts.receive = receive_in_place;
    }
#endif
    if (style != ALL_SINGLY && parts.echo == echo_singly)
        fail("this queue has no bursts");
    return parts;
}

static pthread_t open_pair(struct pair *pair, int variant)
{
    pair->polling = (enum polling)(variant & POLLING_BITS);
    pair->there = open_queue(pair->polling);
    pair->back = open_queue(pair->polling);
    pair->stop = false;
    return start_thread_at(WORKER_SEAT, parts_of(variant).echo, pair);
}

static void close_pair(struct pair *pair, pthread_t echo)
{
    __atomic_store_n(&pair->stop, true, __ATOMIC_RELAXED);
    join_thread(echo);
    close_queue(pair->back);
    close_queue(pair->there);
}

static void trip(void *context, uint64_t number)
{
    send_singly(context, number, 1);
    receive_singly(context, number, 1);
}

#ifdef __cplusplus
} // namespace

extern "C" round_fn ECHO_NAME(round_trip), ECHO_NAME(throughput);
#endif

void ECHO_NAME(round_trip)(int variant, double *figures)
{
    struct pair pair;
    pthread_t echo = open_pair(&pair, variant);
    time_trips(trip, &pair, 0, figures);
    close_pair(&pair, echo);
}

void ECHO_NAME(throughput)(int variant, double *figures)
{
    struct pair pair;
    struct parts parts = parts_of(variant);
    struct flow flow = { parts.send, parts.receive, &pair, BURST, WINDOW };
    pthread_t echo = open_pair(&pair, variant);
    figures[0] = time_flow(&flow) / 1e6;
    close_pair(&pair, echo);
}

#endif
