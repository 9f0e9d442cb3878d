/* A client that takes its own replies: in another process, on a thread, and through iceoryx. */
#include <errno.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cases/cases.h"
#include "harness/fail.h"
#include "harness/process.h"
#include "harness/rig.h"
#include "harness/trips.h"
#include "peers/peers.h"
#include "peers/roudi.h"

enum { PROCESS, THREAD, FIRST_ICEORYX };
#define PATIENCE_NS (30 * RK_SECOND)

struct round {
    sem_t started;
    char runtime[RK_NAME_SIZE];
    double figures[MOST_MEASURES];
};

static struct rig start_echo(rk_actor **echo)
{
    struct rig rig = open_spinning_rig(&bench_actors);
    check_rk(rk_spawn(rig.runtime, "echo", NULL, echo));
    start_rig(&rig);
    return rig;
}

static void play_thread(int variant, double *figures)
{
    (void)variant;
    rk_actor *echo;
    struct rig rig = start_echo(&echo);
    struct ends ends = open_client(&rig, echo);
    time_trips(trip_through_rk, &ends, 0, figures);
    close_rig(&rig);
}

/* Its handles spin as long as the runtime's own do. */
static void run_client(void *argument)
{
    struct round *round = argument;
    struct ends ends = { 0 };
    if (TEMP_FAILURE_RETRY(sem_wait(&round->started)))
        fail_call("sem_wait", errno);
    check_rk(rk_sender_attach(round->runtime, "echo", RK_TYPE(message), NULL, &ends.sender,
                              PATIENCE_NS));
    rk_receiver_opts replies = { sizeof replies, .replies_to = ends.sender };
    check_rk(rk_receiver_attach(round->runtime, "echo", RK_TYPE(message), &replies, &ends.receiver,
                                PATIENCE_NS));
    time_trips(trip_through_rk, &ends, 0, round->figures);
    check_rk(rk_receiver_close(ends.receiver));
    check_rk(rk_sender_close(ends.sender));
}

/* The client is forked before there is a runtime, so it shares nothing with it but the rings. */
static void play_process(int variant, double *figures)
{
    (void)variant;
    struct round *round = allocate_shared(sizeof *round);
    if (sem_init(&round->started, true, 0))
        fail_call("sem_init", errno);
    start_process_at(CLIENT_SEAT, run_client, round);
    rk_actor *echo;
    struct rig rig = start_echo(&echo);
    rk_runtime_stats stats = { sizeof stats };
    check_rk(rk_get_runtime_stats(rig.runtime, &stats));
    memcpy(round->runtime, stats.name, sizeof round->runtime);
    if (sem_post(&round->started))
        fail_call("sem_post", errno);
    join_processes(1);
    close_rig(&rig);
    memcpy(figures, round->figures, sizeof round->figures);
    free_shared(round, sizeof *round);
}

void processes_case(void)
{
    if (unsetenv("RK_CONTROL")) /* a client attaches through the control socket */
        fail_call("unsetenv", errno);
    round_fn *iceoryx = find_peer("iceoryx_round_trip");
    const char *needs = iceoryx ? ROUDI_NEEDS : ICEORYX_NEEDS;
    if (iceoryx && !start_roudi())
        iceoryx = NULL;
    hold_contest(&(struct contest){
        .name = "processes",
        .title = "32 bytes to another process and back",
        .round_ms = SHORT_ROUND_MS,
        .rounds = MANY_ROUNDS,
        .measures = TRIP_MEASURES,
        .contenders = {
            [PROCESS] = { "rk, from a process", play_process },
            [THREAD] = { "rk, from a thread", play_thread },
            [FIRST_ICEORYX] = { "iceoryx, spinning", iceoryx, SPINNING, needs },
            { "iceoryx, pausing", iceoryx, PAUSING, needs },
        },
        .targets = {
            { PROCESS, P50, PEER(THREAD), .most = 1.15 },
            { PROCESS, P99, PEER(THREAD) },
            { PROCESS, P50, PEERS(FIRST_ICEORYX, 2), .most = 1 },
            { PROCESS, P99, PEERS(FIRST_ICEORYX, 2) },
        },
    });
    if (iceoryx)
        end_roudi();
}
