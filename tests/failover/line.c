#include "line.h"

#include <stdio.h>

struct line add_line(rk_runtime *runtime, const struct line_opts *opts)
{
    struct line line = { .runtime = runtime, .stages = opts->stages ? opts->stages : 1 };
    rk_connect_opts link = { .size = sizeof link, .capacity = opts->capacity };
    for (int stage = 0; stage < line.stages; stage++) {
        manners how = { .obeys = stage == opts->obeying || opts->obeying == ALL_OBEY };
        rk_actor_opts actor = how.obeys ? opts->actor : (rk_actor_opts){ 0 };
        actor.device = opts->devices[stage];
        actor.params = &how;
        actor.params_size = sizeof how;
        line.actors[stage] =
            spawn_actor(runtime, how.obeys && opts->type ? opts->type : "fold", &actor);
        if (stage)
            MUST(rk_connect(line.actors[stage - 1], line.actors[stage], &link));
    }
    line.sender = open_sender(line.actors[0], &(rk_sender_opts){ .capacity = opts->capacity });
    line.receiver = open_receiver(line.actors[line.stages - 1],
                                  &(rk_receiver_opts){ .capacity = opts->capacity });
    return line;
}

struct line open_line(const struct line_opts *opts)
{
    rk_runtime_opts runtime = opts->runtime;
    unsetenv("RK_SILENCE_MS");
    runtime.checkpoint_ns = runtime.checkpoint_ns ? runtime.checkpoint_ns : NEVER;
    runtime.silence_ns = runtime.silence_ns ? runtime.silence_ns : RK_FOREVER;
    struct line line = add_line(open_runtime(&failover_actors, &runtime), opts);
    if (!opts->unstarted)
        MUST(rk_start(line.runtime));
    return line;
}

int try_deed(struct line *line, enum deed deed, int64_t timeout_ns)
{
    note message = { .number = line->sent, .deed = deed };
    int status = rk_send(line->sender, line->sent % KEYS, &message, sizeof message, timeout_ns);
    line->sent += !status;
    return status;
}

void send_deed(struct line *line, enum deed deed)
{
    MUST(try_deed(line, deed, PATIENCE));
}

void send_notes(struct line *line, uint64_t count)
{
    while (count--)
        send_deed(line, COUNT);
}

note work_out(struct line *line, int stages)
{
    note due = { .number = line->checked++ };
    for (int stage = 0; stage < stages; stage++)
        due = take_note(&line->model[stage][due.number % KEYS], due, stage ? 0 : line->salt);
    return due;
}

void expect_notes(struct line *line, uint64_t count)
{
    while (count--) {
        note got, due = work_out(line, line->stages);
        MUST_EQUAL(receive(line->receiver, &got, sizeof got).length, sizeof got);
        MUST_EQUAL(got.number, due.number);
        MUST_EQUAL(got.count, due.count);
        MUST_EQUAL(got.hash, due.hash);
    }
}

void expect_all(struct line *line)
{
    expect_notes(line, line->sent - line->checked);
}

void echo_notes(struct line *line, uint64_t count)
{
    while (count--) {
        send_notes(line, 1);
        expect_all(line);
    }
}

int try_note(struct line *line, int64_t timeout_ns)
{
    note got;
    return rk_recv(line->receiver, &got, sizeof got, NULL, timeout_ns);
}

static int collect_tally(void *context, uint64_t key, const void *state)
{
    if (key >= KEYS)
        return -EBADMSG;
    memcpy((tally *)context + key, state, sizeof(tally));
    return 0;
}

void expect_state(const struct line *line, int stage)
{
    tally states[KEYS] = { 0 };
    MUST(rk_export_state(line->actors[stage], collect_tally, states));
    for (int key = 0; key < KEYS; key++) {
        MUST_EQUAL(states[key].count, line->model[stage][key].count);
        MUST_EQUAL(states[key].hash, line->model[stage][key].hash);
    }
}

void finish_line(struct line *line)
{
    MUST(rk_sender_close(line->sender));
    expect_all(line);
    MUST_EQUAL(try_note(line, PATIENCE), -ENODATA);
    drain_despite_failures(line->actors[line->stages - 1]);
    uint64_t offered = line->sent;
    for (int stage = 0; stage < line->stages; stage++) {
        rk_actor_stats stats = actor_stats(line->actors[stage]);
        expect_state(line, stage);
        MUST_EQUAL(stats.messages_offered, offered);
        MUST_EQUAL(stats.dropped_ring_full + stats.dropped_table_full + stats.dropped_expired +
                       stats.dropped_at_stop + stats.dropped_other,
                   stats.block.messages_dropped);
        offered -= stats.messages_failed + stats.block.messages_dropped;
        MUST_EQUAL(stats.block.messages_processed, offered);
    }
}

void close_line(struct line *line)
{
    finish_line(line);
    MUST(rk_close(line->runtime));
}

uint64_t expect_letter(rk_actor *actor, uint64_t number, int error)
{
    rk_dead_letter letter = { .size = sizeof letter };
    note message;
    int status;
    WAIT_UNTIL((status = rk_take_dead_letter(actor, &message, sizeof message, &letter)) != -EAGAIN);
    MUST(status);
    MUST_EQUAL(message.number, number);
    MUST_EQUAL(letter.error, error);
    MUST_EQUAL(letter.key, number % KEYS);
    MUST_EQUAL(letter.length, sizeof message);
    return letter.missed;
}

void expect_no_letter(rk_actor *actor)
{
    rk_dead_letter letter = { .size = sizeof letter };
    note message;
    MUST_EQUAL(rk_take_dead_letter(actor, &message, sizeof message, &letter), -EAGAIN);
}

void simulate_two_gpus(void)
{
    MUST(setenv("GPUSIM_DEVICES", "2", 1));
    MUST(setenv("GPUSIM_ZOMBIE_MS", "0", 1));
    require_simulator();
}

void expect_devices(rk_actor *actor, const char *devices)
{
    const rk_actor_stats stats = actor_stats(actor);
    cr_assert_str_eq(stats.device, devices);
}

void strike(enum gpusim_fault kind)
{
    SIMULATOR(gpusim_arm_fault)(kind, 0);
}

void await_loss(rk_runtime *runtime)
{
    WAIT_UNTIL(runtime_stats(runtime).state == RK_DEGRADED);
}

static void *wake(struct waiter *waiter, int status)
{
    waiter->status = status;
    snprintf(waiter->error, sizeof waiter->error, "%s", status ? rk_last_error() : "");
    waiter->woke = true;
    return NULL;
}

static void *block_in_send(void *argument)
{
    struct waiter *waiter = argument;
    return wake(waiter, try_deed(waiter->line, COUNT, RK_FOREVER));
}

static void *block_in_receive(void *argument)
{
    struct waiter *waiter = argument;
    return wake(waiter,
                rk_recv(waiter->line->receiver, &waiter->got, sizeof(note), NULL, RK_FOREVER));
}

/* The nap lets the thread fall asleep; the tests hold if it has not. */
static void start_waiter(struct waiter *waiter, struct line *line, void *(*block)(void *))
{
    *waiter = (struct waiter){ .line = line };
    MUST_EQUAL(pthread_create(&waiter->thread, NULL, block, waiter), 0);
    sleep_ns(10 * MILLISECOND);
}

void wait_to_send(struct waiter *waiter, struct line *line)
{
    start_waiter(waiter, line, block_in_send);
}

void wait_to_receive(struct waiter *waiter, struct line *line)
{
    start_waiter(waiter, line, block_in_receive);
}

int await_waiter(struct waiter *waiter)
{
    WAIT_UNTIL(waiter->woke);
    MUST_EQUAL(pthread_join(waiter->thread, NULL), 0);
    return waiter->status;
}
