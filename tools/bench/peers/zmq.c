/* ZeroMQ over inproc: PAIR sockets, no I/O threads and no high-water marks. 32 bytes fit inside a
 * zmq_msg_t, so nothing is allocated. A burst is a message of many parts, which is flushed once. */
#include <errno.h>
#include <string.h>

#include <zmq.h>

#include "peers/harness.h"

struct queue {
    void *context, *writer, *reader;
    int receive_flags;
    alignas(128) zmq_msg_t part; /* the reader's */
};

static inline void check_zmq(const char *call, bool succeeded)
{
    if (!succeeded)
        fail("%s failed: %s", call, zmq_strerror(errno));
}

static void set_option(void *socket, int option, int value)
{
    check_zmq("zmq_setsockopt", !zmq_setsockopt(socket, option, &value, sizeof value));
}

static void *open_socket(void *context)
{
    void *socket = zmq_socket(context, ZMQ_PAIR);
    check_zmq("zmq_socket", socket);
    set_option(socket, ZMQ_SNDHWM, 0);
    set_option(socket, ZMQ_RCVHWM, 0);
    set_option(socket, ZMQ_RCVTIMEO, 2); /* ms, so that a blocked echo sees that it should stop */
    return socket;
}

static struct queue *open_queue(enum polling polling)
{
    struct queue *queue = allocate(sizeof *queue);
    queue->context = zmq_ctx_new();
    check_zmq("zmq_ctx_new", queue->context);
    check_zmq("zmq_ctx_set", !zmq_ctx_set(queue->context, ZMQ_IO_THREADS, 0));
    queue->writer = open_socket(queue->context);
    queue->reader = open_socket(queue->context);
    queue->receive_flags = polling == BLOCKING ? 0 : ZMQ_DONTWAIT;
    check_zmq("zmq_bind", !zmq_bind(queue->reader, "inproc://queue"));
    check_zmq("zmq_connect", !zmq_connect(queue->writer, "inproc://queue"));
    check_zmq("zmq_msg_init", !zmq_msg_init(&queue->part));
    return queue;
}

static void close_queue(struct queue *queue)
{
    check_zmq("zmq_msg_close", !zmq_msg_close(&queue->part));
    check_zmq("zmq_close", !zmq_close(queue->writer) && !zmq_close(queue->reader));
    check_zmq("zmq_ctx_term", !zmq_ctx_term(queue->context));
    free(queue);
}

#define QUEUE_HAS_BURSTS

static inline size_t put_some(struct queue *queue, const message *sent, size_t most)
{
    for (size_t at = 0; at < most; at++)
        check_zmq("zmq_send", zmq_send(queue->writer, &sent[at], sizeof *sent,
                                       at + 1 < most ? ZMQ_SNDMORE : 0) == sizeof *sent);
    return most;
}

static inline bool put(struct queue *queue, const message *sent)
{
    return put_some(queue, sent, 1);
}

static inline bool take(struct queue *queue, message *got)
{
    int length = zmq_msg_recv(&queue->part, queue->reader, queue->receive_flags);
    if (length < 0 && (errno == EAGAIN || errno == EINTR))
        return false;
    check_zmq("zmq_msg_recv", length == sizeof *got);
    memcpy(got, zmq_msg_data(&queue->part), sizeof *got);
    return true;
}

/* It stops at the last part, since asking an empty socket costs a system call. */
static inline size_t take_some(struct queue *queue, message *got, size_t most)
{
    size_t count = 0;
    while (count < most && (!count || zmq_msg_more(&queue->part)) && take(queue, &got[count]))
        count++;
    return count;
}

#define ECHO_NAME(name) zeromq_##name
#include "peers/echo.h"
