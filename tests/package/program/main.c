/* Sends one frame through an actor, checks every sample, and prints what ran where. */
#include <rk/rk.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "messages.h"

#ifdef __cplusplus
extern "C" const rk_module amplifier;
#else
extern const rk_module amplifier;
#endif

static void check(int status)
{
    if (status == 0)
        return;
    fprintf(stderr, "%s\n", rk_last_error());
    exit(1);
}

int main(void)
{
    rk_runtime *runtime;
    rk_actor *actor;
    rk_sender *sender;
    rk_receiver *receiver;
    check(rk_open(&amplifier, NULL, &runtime));
    check(rk_spawn(runtime, "amplify", NULL, &actor));
    check(rk_sender_open(actor, NULL, &sender));
    check(rk_receiver_open(actor, NULL, &receiver));
    check(rk_start(runtime));

    frame sent, received;
    for (int i = 0; i < SAMPLES; i++)
        sent.x[i] = (float)i;
    check(rk_send(sender, 0, &sent, sizeof sent, RK_FOREVER));
    check(rk_recv(receiver, &received, sizeof received, NULL, RK_FOREVER));
    int wrong = 0;
    for (int i = 0; i < SAMPLES; i++)
        wrong += received.x[i] != (float)(GAIN * i * i + OFFSET);

    rk_actor_stats stats;
    memset(&stats, 0, sizeof stats);
    stats.size = sizeof stats;
    check(rk_get_actor_stats(actor, &stats));
    check(rk_close(runtime));

    printf("%s: 1 became %g\n", rk_backend_name(stats.backend), received.x[1]);
    if (wrong)
        fprintf(stderr, "%d samples are wrong\n", wrong);
    return wrong != 0;
}
