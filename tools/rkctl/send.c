/* rkctl send: records from standard input to an actor. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "steer.h"
#include "text.h"
#include "transfer.h"

enum { MOST_PER_COMMIT = 1024 };

struct feed {
    rk_sender *sender;
    rk_port_type type;
    uint64_t keys[MOST_PER_COMMIT];
    char *buffer;
    size_t capacity, held; /* bytes; less than a record is held between reads */
    size_t sent;           /* records */
    int read_error;
};

/* The functions below return rk's status, or -EINTR after a signal. */

static int send_whole_records(struct feed *feed)
{
    const size_t bytes = feed->type.bytes;
    const char *next = feed->buffer;
    while (feed->held >= bytes) {
        if (transfer_is_interrupted())
            return -EINTR;
        void *room;
        size_t count = feed->held / bytes;
        int status = rk_reserve(feed->sender, count < MOST_PER_COMMIT ? count : MOST_PER_COMMIT,
                                &room, &count, TRANSFER_WAIT_NS);
        if (status == -ETIMEDOUT)
            continue;
        if (status)
            return status;
        memcpy(room, next, count * bytes);
        status = rk_commit(feed->sender, count, feed->keys, NULL);
        if (status)
            return status;
        next += count * bytes;
        feed->held -= count * bytes;
        feed->sent += count;
    }
    memmove(feed->buffer, next, feed->held);
    return 0;
}

/* While the input is quiet, this finds out whether what was sent can no longer be taken. */
static int check_on_runtime(const struct feed *feed)
{
    int status = rk_sender_drain(feed->sender, 0);
    return status == -EAGAIN ? 0 : status;
}

/* Each read is sent at once, so a fast input makes bursts and a slow one is not held back. */
static int send_input(struct feed *feed)
{
    int status = 0;
    while (!status) {
        if (transfer_is_interrupted())
            return -EINTR;
        if (poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, TRANSFER_WAIT_MS) == 0) {
            status = check_on_runtime(feed);
            continue;
        }
        if (transfer_is_interrupted())
            return -EINTR;
        ssize_t got = read(STDIN_FILENO, feed->buffer + feed->held, feed->capacity - feed->held);
        if (got > 0) {
            feed->held += (size_t)got;
            status = send_whole_records(feed);
        } else if (got == 0 || (errno != EINTR && errno != EAGAIN)) {
            feed->read_error = got ? errno : 0;
            break;
        }
    }
    return status;
}

static int drain(const struct feed *feed)
{
    int status;
    do
        status =
            transfer_is_interrupted() ? -EINTR : rk_sender_drain(feed->sender, TRANSFER_WAIT_NS);
    while (status == -ETIMEDOUT);
    return status;
}

static int conclude(const struct feed *feed, int status)
{
    if (status == -EINTR)
        return RKCTL_PROBLEM;
    if (status)
        complain("%s", rk_last_error());
    else if (feed->read_error)
        complain("cannot read the input: %s", strerror(feed->read_error));
    else if (feed->held)
        complain("the input ends inside a record: the last has %zu of the %zu bytes of type '%s'; "
                 "whole records sent: %zu",
                 feed->held, feed->type.bytes, feed->type.name, feed->sent);
    else
        return RKCTL_OK;
    return RKCTL_PROBLEM;
}

static int feed_actor(struct feed *feed, uint64_t key)
{
    for (size_t at = 0; at < MOST_PER_COMMIT; at++)
        feed->keys[at] = key;
    feed->capacity = transfer_burst(&feed->type) * feed->type.bytes;
    feed->buffer = must_have(malloc(feed->capacity));
    int status = send_input(feed);
    int code = conclude(feed, status ? status : drain(feed));
    free(feed->buffer);
    (void)rk_sender_close(feed->sender); /* it can only fail if the drain did not succeed */
    return code;
}

static int run(int count, char **arguments)
{
    struct transfer transfer;
    int code;
    if (!transfer_parse(&send_command, count, arguments, &transfer, &code))
        return code;
    if (fcntl(STDIN_FILENO, F_GETFD) < 0) { /* the sender's socket would take its number */
        complain("cannot read the input: %s", strerror(errno));
        return RKCTL_PROBLEM;
    }
    struct feed feed = { .type.size = sizeof feed.type };
    int status = rk_input_type(transfer.runtime, transfer.actor, transfer.port, &feed.type,
                               transfer.timeout_ns);
    if (status)
        return steer_conclude(status);
    status = rk_sender_attach(transfer.runtime, transfer.actor, feed.type.name, feed.type.bytes,
                              &(rk_sender_opts){ sizeof(rk_sender_opts), .port = transfer.port },
                              &feed.sender, transfer.timeout_ns);
    if (status)
        return steer_conclude(status);
    transfer_defer_signals();
    return transfer_finish(feed_actor(&feed, transfer.key));
}

static const struct parameter parameters[] = {
    { RUNTIME_OPERAND },
    { ACTOR_OPERAND },
    { "key", 'k', "K", "the key of every message; default 0" },
    { "port", 'p', "N", "the actor's input; default 0" },
    { TRANSFER_TIMEOUT_OPTION },
    { 0 },
};

const struct command send_command = {
    .name = "send",
    .purpose = "Send records from standard input to an actor",
    .parameters = parameters,
    .details = "A record is the raw bytes of one message of the port's type.",
    .exit_codes = "0 the actor has taken every record, 1 it has not or the input ends inside a "
                  "record, 2 usage, 3 no such runtime or actor.",
    .run = run,
};
