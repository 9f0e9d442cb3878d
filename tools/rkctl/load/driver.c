#include "driver.h"

#include <errno.h>
#include <inttypes.h>

#include "failure.h"

#define LOOK_UP_NS (50 * RK_MS)      /* the longest wait without a look at `stop` */
#define PATIENCE_NS (60 * RK_SECOND) /* for a reply, while the capacity is unknown */
#define QUEUE_NS (10 * RK_MS)        /* work ahead of a shard, to bridge our own delays */
#define CATCH_UP_NS (100 * RK_MS)    /* after the end, for messages that were due before */
#define LAST_REPLIES_NS RK_SECOND
#define SHOW_NS (100 * RK_MS)

/* In place of the due time of a message that an earlier run has given up. */
#define GIVEN_UP INT64_MIN

struct arrival {
    rk_workload_reply reply;
    int64_t due_ns;
    bool is_right;
};

uint64_t checksum_add(uint64_t checksum, uint64_t word)
{
    checksum = (checksum + word + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return checksum ^ checksum >> 32;
}

static uint64_t bits_of(rk_workload_reply reply)
{
    uint32_t first;
    memcpy(&first, &reply.first, sizeof first);
    return (uint64_t)first << 32 | reply.checksum;
}

static bool is_stopped(const struct driver *driver)
{
    return atomic_load_explicit(driver->stop, memory_order_relaxed); /* it guards no data */
}

int driver_attach(struct driver *driver, rk_actor *actor)
{
    const rk_sender_opts sending = { .size = sizeof sending, .name = "load" };
    const rk_receiver_opts receiving = { .size = sizeof receiving, .name = "check" };
    driver->depth = 2;
    int status = rk_sender_open(actor, &sending, &driver->sender);
    return status ? status : rk_receiver_open(actor, &receiving, &driver->receiver);
}

/* To the next shard that has room, so that a slow one holds back no other. -EAGAIN: none has. */
static int send_one(struct driver *driver, int64_t due_ns)
{
    for (uint32_t tried = 0; tried < driver->shards; tried++) {
        uint32_t shard = driver->next_shard;
        struct awaited *awaited = &driver->awaited[shard];
        driver->next_shard = shard + 1 < driver->shards ? shard + 1 : 0;
        if (awaited->sent - awaited->answered >= driver->depth)
            continue;
        int status = rk_send(driver->sender, shard, &driver->job, sizeof driver->job, 0);
        if (!status)
            awaited->due_ns[awaited->sent++ % DRIVER_MOST_DEPTH] = due_ns;
        return status;
    }
    return -EAGAIN;
}

/* -EAGAIN: none came in time. */
static int receive_one(struct driver *driver, int64_t timeout_ns, struct arrival *arrival)
{
    rk_info info = { .size = sizeof info };
    int status = rk_recv(driver->receiver, &arrival->reply, sizeof arrival->reply, &info,
                         RK_MIN(timeout_ns, LOOK_UP_NS));
    if (status)
        return status == -ETIMEDOUT ? -EAGAIN : status;
    struct awaited *awaited = info.key < driver->shards ? &driver->awaited[info.key] : NULL;
    if (!awaited || awaited->answered == awaited->sent)
        return fail_with(-EBADMSG, "a reply with key %" PRIu64 " answers no message", info.key);
    arrival->due_ns = awaited->due_ns[awaited->answered++ % DRIVER_MOST_DEPTH];
    arrival->is_right =
        info.length == sizeof arrival->reply && bits_of(arrival->reply) == bits_of(driver->right);
    return 0;
}

/* Counts waits and not the clock, or a process that was stopped would lose its patience. */
static int await_one(struct driver *driver, struct arrival *arrival)
{
    for (int64_t waited_ns = 0; waited_ns < PATIENCE_NS; waited_ns += LOOK_UP_NS) {
        if (is_stopped(driver))
            return fail_with(-ECANCELED, "it was interrupted");
        int status = receive_one(driver, LOOK_UP_NS, arrival);
        if (status != -EAGAIN)
            return status;
    }
    return fail_with(-ETIMEDOUT, "no reply came for %" PRId64 " s; choose a smaller size",
                     PATIENCE_NS / RK_SECOND);
}

static int refuse_reply(void)
{
    return fail_with(-EBADMSG, "the same job was given two different replies");
}

int driver_warm_up(struct driver *driver)
{
    const uint32_t count = RK_MAX(driver->shards, (uint32_t)DRIVER_CHECKED_REPLIES);
    driver->checksum = 0;
    for (uint32_t sent = 0, answered = 0; answered < count; answered++) {
        int status = 0;
        while (sent < count && !(status = send_one(driver, 0)))
            sent++;
        struct arrival arrival = { 0 };
        if ((status && status != -EAGAIN) || (status = await_one(driver, &arrival)))
            return status;
        if (!answered)
            driver->right = arrival.reply;
        else if (!arrival.is_right)
            return refuse_reply();
        if (answered < DRIVER_CHECKED_REPLIES)
            driver->checksum = checksum_add(driver->checksum, bits_of(arrival.reply));
    }
    return 0;
}

/* Sends whenever a shard has room, and deepens the queues until they hold QUEUE_NS of work. */
static int saturate(struct driver *driver, int64_t duration_ns, double *rate)
{
    const int64_t start_ns = rk_now_ns();
    int64_t now_ns = start_ns;
    uint64_t sent = 0, answered = 0;
    do {
        int status = 0;
        while (now_ns - start_ns <= duration_ns && !(status = send_one(driver, now_ns)))
            sent++;
        struct arrival arrival = { 0 };
        if ((status && status != -EAGAIN) || (status = await_one(driver, &arrival)))
            return status;
        if (!arrival.is_right)
            return refuse_reply();
        answered++;
        now_ns = rk_now_ns();
        bool is_shallow =
            (now_ns - start_ns) * driver->depth * driver->shards < QUEUE_NS * (int64_t)answered;
        if (is_shallow && driver->depth < DRIVER_MOST_DEPTH)
            driver->depth++;
    } while (answered < sent || now_ns - start_ns <= duration_ns);
    *rate = (double)answered * RK_SECOND / (double)(now_ns - start_ns);
    return 0;
}

int driver_measure(struct driver *driver, int64_t duration_ns)
{
    double cold_rate;
    int status = saturate(driver, duration_ns / 4, &cold_rate);
    return status ? status : saturate(driver, duration_ns, &driver->capacity);
}

struct pacing {
    struct driver *driver;
    struct schedule schedule;
    struct tally *tally;
    int64_t now_ns, end_ns;
    uint64_t sent, answered, right;
};

static int send_due(struct pacing *pacing, int64_t *next_due_ns)
{
    for (;; pacing->sent++) {
        *next_due_ns = schedule_due(&pacing->schedule, pacing->sent);
        if (*next_due_ns > pacing->now_ns || *next_due_ns >= pacing->end_ns)
            return 0;
        int status = send_one(pacing->driver, *next_due_ns);
        if (status)
            return status;
    }
}

static int take_reply(struct pacing *pacing, int64_t timeout_ns)
{
    struct arrival arrival = { 0 };
    int status = receive_one(pacing->driver, timeout_ns, &arrival);
    pacing->now_ns = rk_now_ns();
    if (status || arrival.due_ns == GIVEN_UP)
        return status;
    pacing->answered++;
    pacing->right += arrival.is_right;
    if (arrival.is_right)
        rk_recorder_record(pacing->tally->latency, (uint64_t)(pacing->now_ns - arrival.due_ns), 1);
    return 0;
}

static void show(struct driver *driver, double rate, uint64_t p99_ns)
{
    atomic_store_explicit(&driver->shown_rate, rate, memory_order_relaxed);
    atomic_store_explicit(&driver->shown_p99_ns, p99_ns, memory_order_relaxed);
}

static int follow_schedule(struct pacing *pacing)
{
    const int64_t start_ns = pacing->schedule.start_ns;
    for (int64_t shown_ns = start_ns; pacing->now_ns - CATCH_UP_NS < pacing->end_ns;) {
        if (is_stopped(pacing->driver)) {
            pacing->end_ns = RK_MIN(pacing->end_ns, pacing->now_ns);
            break;
        }
        int64_t next_due_ns;
        int status = send_due(pacing, &next_due_ns);
        if (status && status != -EAGAIN)
            return status;
        if (RK_MIN(next_due_ns, pacing->now_ns) >= pacing->end_ns)
            break;
        status = take_reply(pacing, status ? LOOK_UP_NS
                                           : RK_MIN(next_due_ns, pacing->end_ns) - pacing->now_ns);
        if (status && status != -EAGAIN)
            return status;
        if (pacing->now_ns - shown_ns >= SHOW_NS) {
            shown_ns = pacing->now_ns;
            show(pacing->driver, (double)pacing->right * RK_SECOND / (double)(shown_ns - start_ns),
                 rk_recorder_read(pacing->tally->latency).p99_ns);
        }
    }
    return 0;
}

/* Gives up after a silence of LAST_REPLIES_NS and, unless stopped, of four handlers' time more. */
static int take_last_replies(struct pacing *pacing)
{
    const struct driver *driver = pacing->driver;
    const int64_t handler_ns = (int64_t)((double)driver->shards * RK_SECOND / driver->capacity);
    int64_t silent_ns = 0;
    while (pacing->answered < pacing->sent &&
           silent_ns < LAST_REPLIES_NS + (is_stopped(driver) ? 0 : 4 * handler_ns)) {
        int status = take_reply(pacing, LOOK_UP_NS);
        if (status && status != -EAGAIN)
            return status;
        silent_ns = status ? silent_ns + LOOK_UP_NS : 0;
    }
    return 0;
}

static void give_up_awaited(struct awaited *awaited, int64_t now_ns, rk_recorder *latency)
{
    for (uint64_t at = awaited->answered; at < awaited->sent; at++) {
        int64_t *due_ns = &awaited->due_ns[at % DRIVER_MOST_DEPTH];
        if (*due_ns != GIVEN_UP)
            rk_recorder_record(latency, (uint64_t)(now_ns - *due_ns), 1);
        *due_ns = GIVEN_UP;
    }
}

static void settle(const struct pacing *pacing)
{
    struct tally *tally = pacing->tally;
    uint64_t due = schedule_count(&pacing->schedule, RK_MIN(pacing->end_ns, pacing->now_ns));
    due = RK_MAX(due, pacing->sent);
    schedule_record_waits(&pacing->schedule, pacing->sent, due, pacing->now_ns, tally->latency);
    for (uint32_t shard = 0; shard < pacing->driver->shards; shard++)
        give_up_awaited(&pacing->driver->awaited[shard], pacing->now_ns, tally->latency);
    tally->messages += pacing->right;
    tally->wrong += pacing->answered - pacing->right;
    tally->unanswered += due - pacing->answered;
    tally->elapsed_ns += pacing->now_ns - pacing->schedule.start_ns;
}

int driver_pace(struct driver *driver, enum load_level level, int64_t duration_ns,
                struct tally *tally)
{
    const int64_t start_ns = rk_now_ns();
    struct pacing pacing = { .driver = driver,
                             .schedule = schedule_for(level, driver->capacity, start_ns),
                             .tally = tally,
                             .now_ns = start_ns,
                             .end_ns =
                                 duration_ns == RK_FOREVER ? RK_FOREVER : start_ns + duration_ns };
    int status = follow_schedule(&pacing);
    if (!status)
        status = take_last_replies(&pacing);
    settle(&pacing);
    show(driver, 0, 0);
    return status;
}
