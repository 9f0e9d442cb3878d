#include "pump.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "program.h"

enum { BURST = 256 };

void pump_open(pump *self, rk_actor *first, rk_actor *last)
{
    const rk_sender_opts opts = { .size = sizeof opts, .capacity = self->capacity };
    must(rk_sender_open(first, &opts, &self->sender));
    must(rk_sender_fd(self->sender, &self->sender_fd));
    must(rk_receiver_open(last, NULL, &self->receiver));
    must(rk_receiver_fd(self->receiver, &self->receiver_fd));
}

/* Consumes results in place until there is none within the timeout, or the stream has ended. */
static void consume_results(pump *self, int64_t timeout_ns)
{
    rk_burst burst;
    int status;
    while ((status = rk_peek(self->receiver, BURST, &burst, timeout_ns)) == 0) {
        for (size_t i = 0; i < burst.count; i++) {
            const char *result = (const char *)burst.messages + i * self->result_size;
            self->consume(self->context, result, &burst.envelopes[i]);
            check_output();
        }
        must(rk_release(self->receiver, burst.count));
        flush_output();
    }
    if (status != -EAGAIN && status != -ENODATA)
        must(status);
}

static void consume_until_readable(pump *self, int fd)
{
    struct pollfd watched[] = { { .fd = fd, .events = POLLIN },
                                { .fd = self->receiver_fd, .events = POLLIN } };
    while (!watched[0].revents) {
        consume_results(self, 0);
        stop_if_requested();
        if (poll(watched, 2, -1) < 0 && errno != EINTR)
            fail("cannot poll: %s", strerror(errno));
    }
}

void pump_send(pump *self, uint64_t key, const void *message, size_t length)
{
    int status;
    while ((status = rk_send(self->sender, key, message, length, 0)) == -EAGAIN)
        consume_until_readable(self, self->sender_fd);
    must(status);
    stop_if_requested();
}

size_t pump_read(pump *self, int fd, const char *path, void *buffer, size_t capacity)
{
    for (;;) {
        consume_until_readable(self, fd);
        const ssize_t length = read(fd, buffer, capacity);
        if (length >= 0)
            return (size_t)length;
        if (errno != EINTR && errno != EAGAIN)
            fail("cannot read %s: %s", path, strerror(errno));
    }
}

void pump_finish(pump *self)
{
    must(rk_sender_close(self->sender));
    self->sender = NULL;
    consume_results(self, RK_FOREVER);
    stop_if_requested(); /* Ctrl-C also ends the input, which must not pass for success */
}
