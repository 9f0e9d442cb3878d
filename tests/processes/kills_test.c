/* Clients that are killed. RK_TEST_VICTIMS sets how many, and GPUSIM_SEED when. */
#include <signal.h>

#include "processes/clients.h"

PROCESS_SUITE(kills);

static void expect_death_event(rk_runtime *runtime, pid_t pid)
{
    rk_event event = { .size = sizeof event };
    char words[64];
    do
        MUST(rk_get_event(runtime, event.number, &event));
    while (event.kind != RK_EVENT_CLIENT);
    snprintf(words, sizeof words, "in process %d,", (int)pid);
    cr_assert_str_eq(event.actor, "ledger");
    cr_assert(strstr(event.text, words) && strstr(event.text, "sender"), "%s", event.text);
}

Test(kills, queued_messages_outlive_their_sender_and_an_event_names_it)
{
    const struct books books = open_books(NULL, NULL);
    rk_receiver *audit = open_receiver(books.ledger, NULL);
    uint64_t arrived = 0;
    MUST(rk_start(books.runtime));
    MUST(rk_pause(books.ledger));
    const struct client writer = start_client(0, WRITE, 0, 50);
    WAIT_UNTIL(writer.script->is_done);
    kill_child(writer.pid);
    WAIT_UNTIL(deaths_told == 1);
    expect_death_event(books.runtime, writer.pid);
    MUST(rk_resume(books.ledger));
    while (arrived < 50)
        cr_assert(audit_some(audit, &arrived, 1, PATIENCE));
    MUST_EQUAL(await_balance(books.ledger).messages_offered, 50);
    MUST(rk_close(books.runtime));
    MUST_EQUAL(deaths_told + damages_told, 1);
}

Test(kills, a_child_of_a_client_does_not_hide_its_death)
{
    const struct books books = open_books(NULL, NULL);
    MUST(rk_start(books.runtime));
    const struct client parent = start_client(0, PARENT, 0, 0);
    WAIT_UNTIL(parent.script->is_done);
    kill_child(parent.pid);
    WAIT_UNTIL(deaths_told == 2);
    parent.script->stops = true;
    MUST(rk_close(books.runtime));
}

enum { VICTIMS_AT_ONCE = 6 };

struct toll {
    uint64_t victims, started, dead, audited;
    uint64_t *sent, *arrived; /* by victim */
    uint64_t fewest_events, most_events;
    uint64_t while_attaching, while_open, while_closing;
    struct client running[VICTIMS_AT_ONCE];
};

static void bury(struct toll *toll, const struct script *script)
{
    toll->dead++;
    toll->sent[script->writer] = script->sent;
    toll->fewest_events += script->attached - script->closing;
    toll->most_events += script->attaching - script->closed;
    if (script->attaching > script->attached)
        toll->while_attaching++;
    else if (script->closing > script->closed)
        toll->while_closing++;
    else
        toll->while_open += script->attached > script->closed;
}

/* Returns whether any had died. */
static bool replace_the_dead(struct toll *toll)
{
    const uint64_t dead = toll->dead;
    for (int place = 0; place < VICTIMS_AT_ONCE; place++) {
        struct client *victim = &toll->running[place];
        const int end = victim->pid ? poll_child(victim->pid) : -SIGKILL;
        if (end == STILL_RUNNING)
            continue;
        MUST_EQUAL(end, -SIGKILL);
        if (victim->pid)
            bury(toll, victim->script);
        *victim = toll->started < toll->victims ? start_client(place, VICTIM, toll->started++, 0)
                                                : (struct client){ 0 };
    }
    return toll->dead > dead;
}

static void audit(struct toll *toll, rk_receiver *receiver, int64_t timeout_ns)
{
    for (uint64_t count; (count = audit_some(receiver, toll->arrived, toll->victims, timeout_ns));
         timeout_ns = 0)
        toll->audited += count;
}

/* Only the last call of a victim can have sent entries without its knowing. */
static void check_toll(const struct toll *toll, uint64_t steady_entries, rk_actor_stats stats)
{
    uint64_t entries = steady_entries;
    for (uint64_t victim = 0; victim < toll->victims; victim++) {
        if (toll->arrived[victim] - toll->sent[victim] > LONGEST_BURST)
            cr_assert_fail("victim %llu sent %llu entries, and %llu arrived",
                           (unsigned long long)victim, (unsigned long long)toll->sent[victim],
                           (unsigned long long)toll->arrived[victim]);
        entries += toll->arrived[victim];
    }
    MUST_EQUAL(toll->audited, entries);
    MUST_EQUAL(stats.messages_offered, entries);
    MUST_EQUAL(stats.block.messages_processed, entries);
    MUST_EQUAL(damages_told, 0);
    cr_assert(deaths_told >= toll->fewest_events && deaths_told <= toll->most_events);
    cr_log_info("%llu victims: %llu died attaching, %llu with handles open, %llu closing; %llu "
                "events; %llu entries of theirs, and %llu of the steady client",
                (unsigned long long)toll->victims, (unsigned long long)toll->while_attaching,
                (unsigned long long)toll->while_open, (unsigned long long)toll->while_closing,
                (unsigned long long)deaths_told, (unsigned long long)(entries - steady_entries),
                (unsigned long long)steady_entries);
}

static void kill_clients(uint64_t victims, uint32_t shards)
{
    const struct books books = open_books(NULL, &(rk_actor_opts){ .shards = shards });
    rk_receiver *receiver = open_receiver(books.ledger, &(rk_receiver_opts){ .capacity = 16383 });
    struct toll toll = { victims, .sent = calloc(2 * victims, sizeof(uint64_t)) };
    cr_assert(toll.sent);
    toll.arrived = toll.sent + victims;
    MUST(rk_start(books.runtime));
    const struct client steady = start_steady_client();
    for (int64_t end = rk_now_ns() + 2 * PATIENCE; toll.dead < victims;) {
        if (replace_the_dead(&toll))
            end = rk_now_ns() + 2 * PATIENCE;
        MUST_EQUAL(rk_now_ns() < end, true);
        audit(&toll, receiver, 0);
        sleep_ns(500 * MICROSECOND);
    }
    await_progress(steady);
    const uint64_t steady_entries = stop_steady_client(steady);
    WAIT_UNTIL(deaths_told >= toll.fewest_events);
    const rk_actor_stats stats = await_balance(books.ledger);
    MUST(rk_drain(books.ledger, PATIENCE));
    audit(&toll, receiver, 0);
    MUST(rk_close(books.runtime));
    check_toll(&toll, steady_entries, stats);
    free(toll.sent);
}

static uint64_t count_victims(void)
{
    return count_clients("RK_TEST_VICTIMS", 1000, 100);
}

Test(kills, random_deaths_leave_a_steady_stream_exact)
{
    kill_clients(count_victims(), 1);
}

Test(kills, random_deaths_leave_a_steady_stream_exact_with_several_shards)
{
    kill_clients(count_victims() / 10 + 1, 2);
}
