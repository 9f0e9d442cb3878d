/* A program with a runtime, for tests that are its clients. Its standard input is a socket that
 * brings the orders of host.h. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "processes/host.h"
#include "processes/writing.h"

extern const rk_module ledger_module;

static rk_runtime *runtime;
static rk_actor *ledger;
static rk_sender *own_sender;

static int open_graph(void)
{
    const rk_runtime_opts opts = { .size = sizeof opts,
                                   .name = RUNTIME,
                                   .deadline_ns = 30 * INT64_C(1000000000) };
    const rk_actor_opts spread = { .size = sizeof spread, .name = "spread", .shards = SHARDS };
    const rk_actor_opts brittle = { .size = sizeof brittle,
                                    .name = "brittle",
                                    .on_error = RK_ERROR_STOP };
    const rk_actor_opts ordered = {
        .size = sizeof ordered, .name = "ordered", .shards = 2, .spread = RK_SPREAD_ORDERED
    };
    rk_actor *other;
    int status = rk_open(&ledger_module, &opts, &runtime);
    if (!status)
        status = rk_spawn(runtime, "ledger", NULL, &ledger);
    if (!status)
        status = rk_spawn(runtime, "ledger", &spread, &other);
    if (!status)
        status = rk_spawn(runtime, "ledger", &brittle, &other);
    return status ? status : rk_spawn(runtime, "relay", &ordered, &other);
}

static int fork_bystander(void)
{
    const pid_t child = fork();
    if (child)
        return child < 0 ? -errno : 0;
    _exit(poll(&(struct pollfd){ STDIN_FILENO, 0, 0 }, 1, -1) < 0);
}

static int quiesce(void)
{
    rk_snapshot *snapshot = NULL;
    const int status = rk_snapshot_take(runtime, &snapshot);
    rk_snapshot_free(snapshot);
    return status;
}

static int obey(enum order order)
{
    switch (order) {
    case START:
        return rk_start(runtime);
    case PAUSE:
        return rk_pause(ledger);
    case RESUME:
        return rk_resume(ledger);
    case STOP:
        return rk_stop(ledger);
    case OPEN_OWN_SENDER:
        return rk_sender_open(ledger, NULL, &own_sender);
    case CLOSE_OWN_SENDER:
        return rk_sender_close(own_sender);
    case QUIESCE:
        return quiesce();
    case FORK:
        return fork_bystander();
    case CLOSE:
        return rk_close(runtime);
    }
    return -EINVAL;
}

int main(void)
{
    unsigned char order;
    int status = prctl(PR_SET_PDEATHSIG, SIGKILL) ? -errno : open_graph();
    if (status)
        fprintf(stderr, "the host cannot open its runtime: %s\n", rk_last_error());
    while (write(STDIN_FILENO, &status, sizeof status) > 0 && read(STDIN_FILENO, &order, 1) > 0)
        status = obey(order);
    return 0;
}
