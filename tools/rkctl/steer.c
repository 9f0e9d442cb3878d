/* rkctl pause, resume and move. */
#include "steer.h"

#include <errno.h>
#include <rk/control.h>
#include <stdlib.h>

#include "command_line.h"
#include "text.h"

#define LONGEST_TIMEOUT_SECONDS 1e9

struct order {
    char **words; /* the runtime, the actor, and what else the command takes */
    int64_t timeout_ns;
};

int64_t steer_parse_timeout(const char *text)
{
    char *end;
    double seconds = strtod(text, &end);
    return !*end && seconds > 0 && seconds <= LONGEST_TIMEOUT_SECONDS ? (int64_t)(seconds * 1e9)
                                                                      : 0;
}

/* Returns the exit code if order->words is left NULL. */
static int parse(const struct command *command, int count, char **arguments, struct order *order)
{
    struct command_line line = { command, count, arguments };
    *order = (struct order){ .timeout_ns = STEER_TIMEOUT_NS };
    while (command_line_next(&line)) {
        order->timeout_ns = steer_parse_timeout(line.value);
        if (!order->timeout_ns)
            return command_misused(command, "the timeout is seconds above 0, not", line.value);
    }
    order->words = line.operands;
    return line.code;
}

int steer_conclude(int status)
{
    if (status == 0)
        return RKCTL_OK;
    complain("%s", rk_last_error());
    if (status == -ESRCH || status == -ENOENT)
        return RKCTL_NONE_FOUND;
    return status == -EINVAL ? RKCTL_USAGE : RKCTL_PROBLEM;
}

static int run_pause(int count, char **arguments)
{
    struct order order;
    int code = parse(&pause_command, count, arguments, &order);
    if (!order.words)
        return code;
    return steer_conclude(rk_control_pause(order.words[0], order.words[1], order.timeout_ns));
}

static int run_resume(int count, char **arguments)
{
    struct order order;
    int code = parse(&resume_command, count, arguments, &order);
    if (!order.words)
        return code;
    return steer_conclude(rk_control_resume(order.words[0], order.words[1], order.timeout_ns));
}

static int run_move(int count, char **arguments)
{
    struct order order;
    int code = parse(&move_command, count, arguments, &order);
    if (!order.words)
        return code;
    return steer_conclude(
        rk_control_move_to(order.words[0], order.words[1], order.words[2], order.timeout_ns));
}

static const struct parameter pause_parameters[] = {
    { RUNTIME_OPERAND },
    { ACTOR_OPERAND },
    { STEER_TIMEOUT_OPTION },
    { 0 },
};

static const struct parameter move_parameters[] = {
    { RUNTIME_OPERAND },
    { ACTOR_OPERAND },
    { .value = "cuda|opencl|simd", "where it goes; cuda:1 is one device, and cuda:0,simd a list" },
    { STEER_TIMEOUT_OPTION },
    { 0 },
};

const struct command pause_command = {
    .name = "pause",
    .purpose = "Pause an actor: its rings fill, and then its senders wait",
    .parameters = pause_parameters,
    .exit_codes = STEER_EXIT_CODES,
    .run = run_pause,
};

const struct command resume_command = {
    .name = "resume",
    .purpose = "Let a paused actor go on",
    .parameters = pause_parameters,
    .exit_codes = STEER_EXIT_CODES,
    .run = run_resume,
};

const struct command move_command = {
    .name = "move",
    .purpose = "Carry an actor to another device, with its state and its messages",
    .parameters = move_parameters,
    .exit_codes = STEER_EXIT_CODES,
    .run = run_move,
};
