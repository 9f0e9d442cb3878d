/* How long a tick keeps a shard from its messages. A message before the tick and one after it each
 * read the worker's CPU time, so neither the client nor another process adds to the figure. */
#include "cases/cases.h"
#include "harness/contest.h"
#include "harness/fail.h"
#include "harness/rig.h"

extern const rk_module deadline_actors;

enum { LIFETIMES, TIMERS, TICK_HANDLER };
enum { NONE_DUE, SOME_DUE };
enum { KEYS = 10000000, QUICK_KEYS = 20000, DUE_KEYS = 1000, TICKS = 5, RING_CAPACITY = 4096 };

/* The keys fall due in groups, one group in each period. */
enum { PERIOD = 4 * DUE_KEYS };

#define PROBE_KEY UINT64_MAX
#define PROBE_TIME (INT64_MAX / 2)

struct table {
    rk_actor *actor;
    rk_sender *sender;
    rk_receiver *receiver;
    uint64_t groups;
};

static int64_t start_of_period(uint64_t group)
{
    return (int64_t)(group + 1) * PERIOD;
}

/* A group's keys lie all over the table, and not beside those of the group before. No two keys have
 * the same time. */
static int64_t due_time(const struct table *table, uint64_t key)
{
    const uint64_t prime = 7919;
    return start_of_period(key * prime % table->groups) + (int64_t)(key / table->groups);
}

static void send_due_time(const struct table *table, uint64_t key, int64_t time, int64_t due)
{
    check_rk(rk_send_with(table->sender, RK_OPTS(rk_send_opts, .key = key, .time = time), &due,
                          sizeof due, RK_FOREVER));
}

static int64_t receive_time(const struct table *table, uint64_t *key)
{
    int64_t time;
    rk_info info = { .size = sizeof info };
    check_rk(rk_recv(table->receiver, &time, sizeof time, &info, RK_FOREVER));
    *key = info.key;
    return time;
}

/* Returns the microseconds that a tick takes in the middle of the group's period, or just before
 * that period. All three records wait for the actor, so that its worker never idles between them.
 */
static double time_tick(const struct table *table, uint64_t group, bool is_due)
{
    const int64_t start = start_of_period(group);
    check_rk(rk_pause(table->actor));
    send_due_time(table, PROBE_KEY, PROBE_TIME, 0);
    check_rk(rk_send_tick(table->sender, is_due ? start + PERIOD / 2 : start - 1, RK_FOREVER));
    send_due_time(table, PROBE_KEY, PROBE_TIME, 0);
    check_rk(rk_resume(table->actor));
    check_rk(rk_drain(table->actor, RK_FOREVER));

    uint64_t key, count = 0;
    bool has_come[DUE_KEYS] = { false };
    const int64_t began = receive_time(table, &key);
    if (key != PROBE_KEY)
        fail("a key came back without a tick");
    int64_t time = receive_time(table, &key);
    for (; key != PROBE_KEY; time = receive_time(table, &key), count++) {
        const uint64_t place = (uint64_t)(time - start);
        if (time != due_time(table, key) || place >= DUE_KEYS || has_come[place])
            fail("a key came back that was not due");
        has_come[place] = true;
    }
    if (count != (is_due ? DUE_KEYS : 0))
        fail("a tick gave back too few keys, or too many");
    return (double)(time - began) / 1e3;
}

static void play(int variant, double *figures)
{
    static const char *const types[] = { "by_lifetime", "by_timer", "by_tick" };
    const uint64_t keys = settings.quick ? QUICK_KEYS : KEYS;
    struct rig rig = open_rig(&deadline_actors, 1);
    struct table table = { .groups = keys / DUE_KEYS };
    check_rk(rk_spawn(rig.runtime, types[variant],
                      RK_OPTS(rk_actor_opts, .keys = keys + 1, .tick_ns = RK_FOREVER,
                              .key_ttl_ns = variant == LIFETIMES),
                      &table.actor));
    rig.capacity = RING_CAPACITY; /* the worker must not wait for room */
    const struct ends ends = open_ends(&rig, table.actor, table.actor);
    table.sender = ends.sender;
    table.receiver = ends.receiver;
    start_rig(&rig);
    for (uint64_t key = 0; key < keys; key++)
        send_due_time(&table, key, due_time(&table, key), due_time(&table, key));
    check_rk(rk_drain(table.actor, RK_FOREVER));

    for (uint64_t group = 0; group < TICKS; group++) {
        figures[NONE_DUE] += time_tick(&table, group, false) / TICKS;
        figures[SOME_DUE] += time_tick(&table, group, true) / TICKS;
    }
    /* The end of the stream would fire all the timers that are left, which takes seconds. */
    for (uint64_t key = 0; variant == TIMERS && key < keys; key++)
        send_due_time(&table, key, PROBE_TIME, -1);
    close_rig(&rig);
}

void tick_cost_case(void)
{
    hold_contest(&(struct contest){
        .name = "tick-cost",
        .title = "a worker's CPU time for one tick, in a shard of 10 million keys",
        .rounds = 3,
        .measures = { [NONE_DUE] = { "none due", "us" }, [SOME_DUE] = { "1,000 due", "us" } },
        .contenders = {
            [LIFETIMES] = { "rk, lifetimes", play, LIFETIMES },
            [TIMERS] = { "rk, timers", play, TIMERS },
            [TICK_HANDLER] = { "rk, a tick handler", play, TICK_HANDLER },
        },
        .targets = { { TICK_HANDLER, SOME_DUE, PEER(LIFETIMES) },
                     { TICK_HANDLER, SOME_DUE, PEER(TIMERS) } },
    });
}
