/* A trap in the middle of a stream. That is the slowest kind of failover, as the replay is first
 * rehearsed in a child. A process never gets over a fault, so each round has one of its own. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cases/cases.h"
#include "gpu/contenders.h"
#include "gpu/device.h"
#include "harness/child.h"
#include "harness/fail.h"
#include "ledger.h"

enum { SMALL, LARGE };
enum { FIRST_REPLAYED, RESUMED };
/* The trap comes just before a checkpoint would, so there is as much to replay as there can be. */
enum { MIB = 1 << 20, FAULT_AT = 8000, MESSAGES = 9000, BUSY_KEYS = 1000, WINDOW_OF = 256 };

extern const rk_module ledger_actors;

static struct outcome {
    char device[RK_NAME_SIZE];
    double figures[MOST_MEASURES];
} * outcome;

struct stream {
    struct ends ends;
    uint64_t balances[BUSY_KEYS];
};

static uint64_t amount_of(uint64_t number)
{
    return number == FAULT_AT ? FAULTING_AMOUNT : number + 1;
}

static void send_amounts(void *context, uint64_t first, size_t count)
{
    const struct stream *stream = context;
    for (uint64_t number = first; number < first + count; number++)
        check_rk(rk_send(stream->ends.sender, number % BUSY_KEYS, &(uint64_t){ amount_of(number) },
                         sizeof number, RK_FOREVER));
}

static void receive_balances(void *context, uint64_t first, size_t count)
{
    struct stream *stream = context;
    for (uint64_t number = first, balance; number < first + count; number++) {
        check_rk(rk_recv(stream->ends.receiver, &balance, sizeof balance, NULL, RK_FOREVER));
        if (balance != (stream->balances[number % BUSY_KEYS] += amount_of(number)))
            fail_reply(number);
    }
}

static void open_accounts(rk_actor *actor, size_t count, struct stream *stream)
{
    uint64_t *keys = allocate(count * sizeof *keys);
    account *accounts = allocate(count * sizeof *accounts);
    for (size_t at = 0; at < count; at++)
        accounts[at].balance = keys[at] = at;
    memcpy(stream->balances, keys, sizeof stream->balances);
    check_rk(rk_import_state(actor, keys, accounts, sizeof *accounts, count));
    free(keys);
    free(accounts);
}

static void fail_over(int mib)
{
    size_t keys = (size_t)(settings.quick ? 1 : mib) * MIB / ACCOUNT_BYTES;
    struct stream stream;
    struct flow flow = { send_amounts, receive_balances, &stream, 1, WINDOW_OF };
    rk_recovery_stats stats = { sizeof stats };
    rk_actor *actor;
    /* Time must not bring a checkpoint. */
    struct rig rig =
        open_rig_with(&ledger_actors,
                      (rk_runtime_opts){ .backend = RK_BACKEND_CUDA, .checkpoint_ns = RK_FOREVER });
    stream.ends =
        add_actor(&rig, "ledger", &(rk_actor_opts){ sizeof(rk_actor_opts), .keys = keys });
    check_rk(rk_find(rig.runtime, "ledger", &actor));
    open_accounts(actor, keys, &stream);
    start_rig(&rig);
    run_flow(&flow, MESSAGES);
    check_rk(rk_get_recovery_stats(rig.runtime, &stats));
    if (!stats.detected_ns)
        fail("the trap did not lead to a failover");
    outcome->figures[FIRST_REPLAYED] = (double)(stats.replay_began_ns - stats.detected_ns) / 1e6;
    outcome->figures[RESUMED] = (double)(stats.resumed_ns - stats.detected_ns) / 1e6;
    close_rig(&rig);
}

static void name_device(int unused)
{
    (void)unused;
    open_device();
    snprintf(outcome->device, sizeof outcome->device, "%s", settings.device);
    close_device();
}

static void in_own_process(void (*run)(int), int argument)
{
    int status;
    pid_t child = fork();
    if (child < 0)
        fail_call("fork", errno);
    if (!child) {
        child_is_alive();
        run(argument);
        exit(EXIT_SUCCESS);
    }
    if (waitpid(child, &status, 0) < 0)
        fail_call("waitpid", errno);
    if (!WIFEXITED(status) || WEXITSTATUS(status))
        exit(WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE);
}

static void play(int mib, double *figures)
{
    in_own_process(fail_over, mib);
    memcpy(figures, outcome->figures, sizeof outcome->figures);
}

void gpu_failover_case(void)
{
    outcome =
        mmap(NULL, sizeof *outcome, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (outcome == MAP_FAILED)
        fail_call("mmap", errno);
    in_own_process(name_device, 0);
    settings.device = outcome->device;
    hold_contest(&(struct contest){
        .name = "gpu-failover",
        .title = "the host's time after it has detected a trap, with 8,000 messages to replay",
        .seconds = 45,
        .measures = {
            [FIRST_REPLAYED] = { "to the first replayed", "ms" },
            [RESUMED] = { "to the last", "ms" },
        },
        .contenders = {
            [SMALL] = { "1 MiB of state", play, 1 },
            [LARGE] = { "1 GiB of state", play, 1024 },
        },
        .targets = { { SMALL, FIRST_REPLAYED, .most = 50 } },
    });
}
