#include "traffic.h"

#include "support/support.h"

static void *conclude(struct errand *errand, int status)
{
    if (status)
        snprintf(errand->trouble, sizeof errand->trouble, "%d: %s", status, rk_last_error());
    atomic_store(&errand->done, true);
    return NULL;
}

/* About eight naps in a run, however long it is; each lets rings fill and sleepers fall asleep. */
static void dawdle(struct errand *errand, bool slow)
{
    size_t moved = atomic_load(&errand->moved);
    if (slow && random_below(&errand->random, 2 + moved / 2) == 0)
        sleep_ns((int64_t)random_below(&errand->random, 2 * MILLISECOND));
}

static int send_single(const struct feeder *feeder, const struct message *message)
{
    rk_send_opts opts = {
        .size = sizeof opts, .key = message->key, .tag = message->tag, .time = message->time
    };
    return feeder->source->labelled
               ? rk_send_with(feeder->sender, &opts, &message->body, message->length, RK_FOREVER)
               : rk_send(feeder->sender, message->key, &message->body, message->length, RK_FOREVER);
}

static int send_burst(struct feeder *feeder, const struct message *messages, size_t *count)
{
    enum { LONGEST = 512 };
    uint64_t keys[LONGEST], *random = &feeder->errand.random;
    uint32_t lengths[LONGEST];
    size_t stride = feeder->source->port == BRIEF_PORT ? sizeof(brief) : sizeof(item), lent;
    void *room;
    int status = rk_reserve(feeder->sender, 1 + random_below(random, feeder->source->burst), &room,
                            &lent, RK_FOREVER);
    if (status)
        return status;
    size_t plain = 0;
    while (plain < lent && plain < *count && messages[plain].role == PLAIN)
        plain++;
    *count = plain;
    if (random_below(random, 4) == 0)
        *count = random_below(random, *count + 1);
    for (size_t at = 0; at < *count; at++) {
        memcpy((char *)room + at * stride, &messages[at].body, messages[at].length);
        keys[at] = messages[at].key;
        lengths[at] = messages[at].length;
    }
    return rk_commit(feeder->sender, *count, keys, lengths);
}

static int steer(struct feeder *feeder, const struct message *message)
{
    if (message->role == TICK)
        return rk_send_tick(feeder->sender, message->time, RK_FOREVER);
    feeder->how.salt++;
    return rk_send_params(feeder->sender, &feeder->how, sizeof feeder->how, RK_FOREVER);
}

void *feed(void *argument)
{
    struct feeder *feeder = argument;
    int status = 0;
    for (size_t next = 0; !status && next < feeder->messages->count;) {
        const struct message *message = &feeder->messages->messages[next];
        bool in_burst = feeder->source->burst && message->role == PLAIN;
        size_t count = in_burst ? feeder->messages->count - next : 1;
        dawdle(&feeder->errand, feeder->source->slow);
        status = in_burst                 ? send_burst(feeder, message, &count)
                 : message->role != PLAIN ? steer(feeder, message)
                                          : send_single(feeder, message);
        next += status ? 0 : count;
        atomic_store(&feeder->errand.moved, next);
    }
    return conclude(&feeder->errand, status ? status : rk_sender_close(feeder->sender));
}

/* `data` is NULL for a result that stands in for a message. */
static void keep(struct reader *reader, const rk_info *info, const void *data)
{
    struct message message = {
        .key = info->key, .tag = info->tag, .time = info->time, .length = (uint32_t)info->length
    };
    if (info->flags & RK_COMPLETE) {
        reader->completions++;
        reader->completed_tags += info->tag;
    }
    if (data) {
        memcpy(&message.body, data, info->length < sizeof(item) ? info->length : sizeof(item));
        append(&reader->got, &message);
    }
    atomic_fetch_add(&reader->errand.moved, 1);
}

static int read_single(struct reader *reader)
{
    rk_info info = { .size = sizeof info };
    item body;
    int status = rk_recv(reader->receiver, &body, sizeof body, &info, RK_FOREVER);
    if (!status || status == -ENOMSG)
        keep(reader, &info, status ? NULL : &body);
    return status;
}

static int read_burst(struct reader *reader)
{
    uint64_t *random = &reader->errand.random;
    size_t stride = reader->sink->port == BRIEF_PORT ? sizeof(brief) : sizeof(item);
    rk_info info = { .size = sizeof info };
    rk_burst burst;
    int status = rk_peek(reader->receiver, 1 + random_below(random, reader->sink->burst), &burst,
                         RK_FOREVER);
    if (status == -ENOMSG && !rk_peek_info(reader->receiver, 0, &info))
        keep(reader, &info, NULL);
    if (status)
        return status;
    dawdle(&reader->errand, reader->sink->slow); /* what is lent must hold still meanwhile */
    size_t count = random_below(random, 4) ? burst.count : random_below(random, burst.count + 1);
    for (size_t at = 0; !status && at < count; at++) {
        status = rk_peek_info(reader->receiver, at, &info);
        keep(reader, &info, (const char *)burst.messages + at * stride);
    }
    return status ? status : rk_release(reader->receiver, count);
}

void *read_all(void *argument)
{
    struct reader *reader = argument;
    int status = 0;
    while (!status || status == -ENOMSG) {
        dawdle(&reader->errand, reader->sink->slow);
        status = reader->sink->burst ? read_burst(reader) : read_single(reader);
    }
    return conclude(&reader->errand, status == -ENODATA ? 0 : status);
}
