/* A client that a timer kills. The timer's interrupt can come at any instruction. */
#include <signal.h>
#include <time.h>

#include "client.h"

/* When the timer is set. */
enum moment { AT_FIRST_ATTACH, AT_SECOND_ATTACH, AT_A_CALL, AT_ANOTHER_CALL, AT_CLOSE, MOMENTS };
enum habit { SINGLES, BURSTS, REQUESTS, READS_ALL, HABITS };

enum { MOST_ROUNDS = 12 };

struct victim {
    struct script *script;
    uint64_t random;
    timer_t timer;
    enum habit habit;
    rk_sender *sender;
    rk_receiver *receiver;
};

/* Short delays are as likely as long ones, from a microsecond up to `2^bits` of them. */
static void set_timer(struct victim *victim, uint64_t bits)
{
    const uint64_t most = (uint64_t)MICROSECOND << random_below(&victim->random, bits + 1);
    const struct itimerspec delay = { .it_value.tv_nsec =
                                          1 + (long)random_below(&victim->random, most) };
    CHECK(!timer_settime(victim->timer, 0, &delay, NULL));
}

static void read_some(const struct victim *victim)
{
    rk_burst burst;
    const int status = rk_peek(victim->receiver, LONGEST_BURST, &burst, 200 * MICROSECOND);
    CHECK(!status || status == -ETIMEDOUT);
    for (size_t at = 0; at < burst.count; at++)
        CHECK(is_whole((const entry *)burst.messages + at));
    CHECK(!rk_release(victim->receiver, burst.count));
}

static void play_round(struct victim *victim)
{
    const uint64_t most =
        victim->habit == SINGLES ? 1 : 1 + random_below(&victim->random, LONGEST_BURST / 2);
    if (victim->sender)
        CHECK(!send_some(victim->script, victim->sender, most, PATIENCE));
    if (victim->habit == REQUESTS)
        check_replies(victim->script, victim->receiver);
    if (victim->habit == READS_ALL)
        read_some(victim);
}

void die_at_random(struct script *script)
{
    struct victim victim = { script, script->seed };
    struct sigevent death = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL };
    const enum moment moment = random_below(&victim.random, MOMENTS);
    const uint64_t capacity = random_below(&victim.random, 4) ? 31 : 15;
    victim.habit = random_below(&victim.random, HABITS);
    CHECK(!timer_create(CLOCK_MONOTONIC, &death, &victim.timer));

    if (moment == AT_FIRST_ATTACH)
        set_timer(&victim, 12);
    if (victim.habit != READS_ALL)
        victim.sender = attach_sender(script, capacity, 0);
    if (moment == AT_SECOND_ATTACH)
        set_timer(&victim, 12);
    if (victim.habit >= REQUESTS)
        victim.receiver = attach_receiver(script, capacity, victim.sender);
    for (uint64_t left = random_below(&victim.random, MOST_ROUNDS); left; left--)
        play_round(&victim);
    if (moment >= AT_A_CALL)
        set_timer(&victim, 5);
    if (moment != AT_CLOSE)
        for (;;)
            play_round(&victim);
    if (victim.sender)
        close_sender(script, victim.sender);
    if (victim.receiver)
        close_receiver(script, victim.receiver);
    await_death();
}
