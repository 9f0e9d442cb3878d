/* rkctl recv: an actor's outputs to standard output, as records. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "steer.h"
#include "text.h"
#include "transfer.h"

/* Returns false, for its caller to return. */
static bool fail_to_write(int code)
{
    if (!transfer_is_interrupted())
        complain("cannot write the output: %s", strerror(code));
    return false;
}

/* After a signal the reader gets a moment to take the rest of the record that is under way. The
 * alarm that follows a signal ends a write that blocks. */
static bool write_all(const char *bytes, size_t length, size_t record_bytes)
{
    for (int64_t give_up_at = 0; length;) {
        const bool is_leaving = transfer_is_interrupted();
        if (is_leaving && !give_up_at)
            give_up_at = rk_now_ns() + RK_SECOND / 2;
        if (is_leaving && (length % record_bytes == 0 || rk_now_ns() >= give_up_at))
            return false;
        ssize_t written = write(STDOUT_FILENO, bytes, is_leaving ? length % record_bytes : length);
        if (written >= 0) {
            bytes += written;
            length -= (size_t)written;
        } else if (errno == EAGAIN) {
            (void)poll(&(struct pollfd){ STDOUT_FILENO, POLLOUT, 0 }, 1, TRANSFER_WAIT_MS);
        } else if (errno != EINTR) {
            return fail_to_write(errno);
        }
    }
    return true;
}

/* A pipeline should end with its reader, even if the actor never makes another output. */
static bool check_reader(void)
{
    if (poll(&(struct pollfd){ STDOUT_FILENO, 0, 0 }, 1, 0) <= 0)
        return true;
    raise(SIGPIPE);
    return fail_to_write(EPIPE);
}

static void copy_padded(char *records, const rk_burst *burst, size_t bytes)
{
    for (size_t at = 0; at < burst->count; at++, records += bytes) {
        size_t length = burst->envelopes[at].length < bytes ? burst->envelopes[at].length : bytes;
        memcpy(records, (const char *)burst->messages + at * burst->stride, length);
        memset(records + length, 0, bytes - length);
    }
}

/* Each burst is written at once, so no record waits for the next. Returns whether all went well. */
static bool write_outputs(rk_receiver *receiver, const rk_port_type *type, uint64_t count,
                          char *buffer)
{
    const size_t most = transfer_burst(type);
    bool goes_on = true;
    for (uint64_t done = 0; goes_on && (!count || done < count);) {
        if (transfer_is_interrupted())
            return false;
        rk_burst burst;
        int status = rk_peek(receiver, count && count - done < most ? count - done : most, &burst,
                             TRANSFER_WAIT_NS);
        if (!status) {
            copy_padded(buffer, &burst, type->bytes);
            status = rk_release(receiver, burst.count);
        }
        if (!status) {
            goes_on = write_all(buffer, burst.count * type->bytes, type->bytes);
            done += burst.count;
        } else if (status == -ETIMEDOUT) {
            goes_on = check_reader();
        } else if (status == -ENODATA) {
            if (count)
                complain("the stream ended after %" PRIu64 " of %" PRIu64 " records", done, count);
            return !count;
        } else {
            complain("%s", rk_last_error());
            goes_on = status == -ENOSPC; /* a refusal stands in for one message */
        }
    }
    return goes_on;
}

static int run(int count, char **arguments)
{
    struct transfer transfer;
    int code;
    if (!transfer_parse(&recv_command, count, arguments, &transfer, &code))
        return code;
    if (isatty(STDOUT_FILENO)) {
        complain("records are binary, and the output is a terminal; redirect it, or pipe it to od");
        return RKCTL_USAGE;
    }
    if (fcntl(STDOUT_FILENO, F_GETFD) < 0) { /* the receiver's socket would take its number */
        fail_to_write(errno);
        return RKCTL_PROBLEM;
    }
    rk_port_type type = { .size = sizeof type };
    rk_receiver_opts opts = { .size = sizeof opts, .port = transfer.port };
    rk_receiver *receiver = NULL;
    int status =
        rk_output_type(transfer.runtime, transfer.actor, transfer.port, &type, transfer.timeout_ns);
    if (!status)
        status = rk_receiver_attach(transfer.runtime, transfer.actor, type.name, type.bytes, &opts,
                                    &receiver, transfer.timeout_ns);
    if (status)
        return steer_conclude(status);
    transfer_defer_signals();
    char *buffer = must_have(calloc(transfer_burst(&type), type.bytes));
    code = write_outputs(receiver, &type, transfer.count, buffer) ? RKCTL_OK : RKCTL_PROBLEM;
    free(buffer);
    (void)rk_receiver_close(receiver); /* it only discards what is unread */
    return transfer_finish(code);
}

static const struct parameter parameters[] = {
    { RUNTIME_OPERAND },
    { ACTOR_OPERAND },
    { "count", 'c', "N", "end after N records; default at the end of the stream" },
    { "port", 'p', "N", "the actor's output; default 0" },
    { TRANSFER_TIMEOUT_OPTION },
    { 0 },
};

const struct command recv_command = {
    .name = "recv",
    .purpose = "Write an actor's outputs to standard output, as records",
    .parameters = parameters,
    .details = "A record is the raw bytes of one message of the port's type. A shorter message is "
               "padded with zeros.",
    .exit_codes =
        "0 done, 1 an error or fewer records than --count, 2 usage, 3 no such runtime or actor.",
    .run = run,
};
