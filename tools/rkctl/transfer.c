#include "transfer.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "command_line.h"
#include "steer.h"

enum { BURST_BYTES = 256 << 10 };

static volatile sig_atomic_t deferred_signal;

/* Returns what is wrong with the value, or NULL. */
static const char *take_option(struct transfer *transfer, int option, const char *value)
{
    uint64_t port;
    switch (option) {
    case 'k':
        return parse_whole_number(value, UINT64_MAX, &transfer->key)
                   ? NULL
                   : "the key is a whole number from 0 to 2^64 - 1, not";
    case 'c':
        return parse_whole_number(value, UINT64_MAX, &transfer->count) && transfer->count
                   ? NULL
                   : "the count is a whole number from 1 to 2^64 - 1, not";
    case 'p':
        if (!parse_whole_number(value, UINT32_MAX, &port))
            return "the port is a small whole number, not";
        transfer->port = (uint32_t)port;
        return NULL;
    default:
        transfer->timeout_ns = steer_parse_timeout(value);
        return transfer->timeout_ns ? NULL : "the timeout is seconds above 0, not";
    }
}

/* Returns the exit code if transfer->runtime is left NULL. */
static int parse(const struct command *command, int count, char **arguments,
                 struct transfer *transfer)
{
    struct command_line line = { command, count, arguments };
    for (int key; (key = command_line_next(&line));) {
        const char *problem = take_option(transfer, key, line.value);
        if (problem)
            return command_misused(command, problem, line.value);
    }
    if (line.operands) {
        transfer->runtime = line.operands[0];
        transfer->actor = line.operands[1];
    }
    return line.code;
}

bool transfer_parse(const struct command *command, int count, char **arguments,
                    struct transfer *transfer, int *code)
{
    *transfer = (struct transfer){ .timeout_ns = STEER_TIMEOUT_NS };
    *code = parse(command, count, arguments, transfer);
    return transfer->runtime != NULL;
}

size_t transfer_burst(const rk_port_type *type)
{
    return type->bytes >= BURST_BYTES ? 1 : BURST_BYTES / type->bytes;
}

/* The alarm interrupts a blocking call that began just after its caller had looked at the flag. */
static void defer_signal(int number)
{
    if (!deferred_signal)
        deferred_signal = number;
    alarm(1);
}

void transfer_defer_signals(void)
{
    static const int numbers[] = { SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGALRM };
    const struct sigaction action = { .sa_handler = defer_signal };
    for (size_t at = 0; at < sizeof numbers / sizeof *numbers; at++) {
        struct sigaction before; /* an ignored one stays so, as under nohup */
        if (sigaction(numbers[at], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(numbers[at], &action, NULL);
    }
    signal(SIGXFSZ, SIG_IGN); /* the write fails instead */
}

bool transfer_is_interrupted(void)
{
    return deferred_signal != 0;
}

int transfer_finish(int code)
{
    if (!deferred_signal)
        return code;
    signal(deferred_signal, SIG_DFL);
    raise(deferred_signal);
    return RKCTL_PROBLEM;
}
