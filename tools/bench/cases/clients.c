/* Opening a client should cost the same however many are open. */
#include <stdlib.h>

#include "cases/cases.h"
#include "harness/contest.h"
#include "harness/fail.h"
#include "harness/rig.h"

enum { MANY, FEW, MANY_SMALL, FEW_SMALL };
enum { OPENING, CLOSING };
enum { MANY_CLIENTS = 4000, FEW_CLIENTS = 1000, QUICK_DIVISOR = 20 };

/* With the default rings most of the time goes to touching new memory. Small ones show the rest. */
enum { SMALL_CAPACITY = 15 };

static double ms_since(int64_t began)
{
    return (double)(rk_now_ns() - began) / (double)RK_MS;
}

/* Every client sends another number, so a reply that goes to the wrong one is caught. */
static void play(int variant, double *figures)
{
    const int named = variant == MANY || variant == MANY_SMALL ? MANY_CLIENTS : FEW_CLIENTS;
    const int count = settings.quick ? named / QUICK_DIVISOR : named;
    struct ends *clients = allocate((size_t)count * sizeof *clients);
    struct rig rig = open_rig(&bench_actors, 1);
    rig.capacity = variant == MANY_SMALL || variant == FEW_SMALL ? SMALL_CAPACITY : 0;
    rk_actor *echo;
    check_rk(rk_spawn(rig.runtime, "echo", NULL, &echo));
    start_rig(&rig);

    int64_t began = rk_now_ns();
    for (int at = 0; at < count; at++)
        clients[at] = open_client(&rig, echo);
    figures[OPENING] = ms_since(began);

    for (int at = 0; at < count; at++)
        trip_through_rk(&clients[at], (uint64_t)at + 1);

    began = rk_now_ns();
    for (int at = 0; at < count; at++) {
        check_rk(rk_receiver_close(clients[at].receiver));
        check_rk(rk_sender_close(clients[at].sender));
    }
    figures[CLOSING] = ms_since(began);
    close_rig(&rig);
    free(clients);
}

void clients_case(void)
{
    hold_contest(&(struct contest){
        .name = "clients",
        .title = "opening and closing clients of a running actor, each a sender and its replies",
        .measures = { [OPENING] = { "opening", "ms" }, [CLOSING] = { "closing", "ms" } },
        .contenders = {
            [MANY] = { "rk, 4,000 clients", play, MANY },
            [FEW] = { "rk, 1,000 clients", play, FEW },
            [MANY_SMALL] = { "rk, rings of 15, 4,000 clients", play, MANY_SMALL },
            [FEW_SMALL] = { "rk, rings of 15, 1,000 clients", play, FEW_SMALL },
        },
        .targets = {
            { MANY, OPENING, PEER(FEW), .most = 5 },
            { MANY, CLOSING, PEER(FEW) },
            { MANY_SMALL, OPENING, PEER(FEW_SMALL), .most = 5 },
            { MANY_SMALL, CLOSING, PEER(FEW_SMALL) },
        },
    });
}
