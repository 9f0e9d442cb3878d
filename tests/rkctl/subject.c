/* rkctl-subject NAME: a runtime for rkctl to watch. It obeys one letter at a time from its input,
 * and answers the opening and each letter with a line: "ok", or the error. */
#include <errno.h>
#include <rk/rk.h>
#include <stdio.h>

extern const rk_module subject_actors;

#define PATIENCE_NS INT64_C(60000000000)
enum { CAPACITY = 15, BATCH = 100 };

static rk_runtime *runtime;
static rk_actor *actor;
static rk_sender *sender;
static rk_receiver *receiver;
static int unread;

static int start(const char *name)
{
    rk_runtime_opts opts = { .size = sizeof opts, .name = name };
    rk_receiver_opts narrow = { .size = sizeof narrow, .capacity = CAPACITY };
    int status = rk_open(&subject_actors, &opts, &runtime);
    if (status == 0)
        status =
            rk_spawn(runtime, "picky", RK_OPTS(rk_actor_opts, .on_error = RK_ERROR_IGNORE), &actor);
    if (status == 0)
        status = rk_sender_open(actor, NULL, &sender);
    if (status == 0)
        status = rk_receiver_open(actor, &narrow, &receiver);
    return status ? status : rk_start(runtime);
}

/* More than the receiver holds, so the rest waits until it is read. */
static int send_batch(void)
{
    int status = 0;
    for (uint64_t number = 0; status == 0 && number < BATCH; number++)
        status = rk_send(sender, 0, &number, sizeof number, PATIENCE_NS);
    unread += BATCH - BATCH / 10;
    return status;
}

static int read_all(void)
{
    int status = 0;
    for (uint64_t number; status == 0 && unread > 0; unread--)
        status = rk_recv(receiver, &number, sizeof number, NULL, PATIENCE_NS);
    return status ? status : rk_drain(actor, PATIENCE_NS);
}

static void answer(int status)
{
    puts(status ? rk_last_error() : "ok");
    fflush(stdout);
}

int main(int count, char **arguments)
{
    int status = start(count > 1 ? arguments[1] : NULL);
    answer(status);
    for (int letter; status == 0 && (letter = getchar()) != EOF;)
        answer(letter == 's' ? send_batch() : read_all());
    rk_close(runtime);
    return status != 0;
}
