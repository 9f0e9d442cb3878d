/* Clients that behave. */
#include <unistd.h>

#include "client.h"

enum { CAPACITY = 63, BREATH_US = 200 };

int send_some(struct script *script, rk_sender *sender, uint64_t most, int64_t timeout_ns)
{
    uint64_t next = script->sent;
    const int status = most == 1 ? try_entry(sender, script->writer, next++, timeout_ns)
                                 : try_burst(sender, script->writer, &next, most, timeout_ns);
    if (!status)
        script->sent = next;
    return status;
}

static void check_reply(struct script *script, const entry *got)
{
    CHECK(got->writer == script->writer);
    CHECK(got->number == script->checked);
    CHECK(got->count == got->number);
    CHECK(is_whole(got) && got->deed == COUNT && !got->salt);
    script->checked++;
}

void check_replies(struct script *script, rk_receiver *receiver)
{
    while (script->checked < script->sent) {
        rk_burst burst;
        entry got;
        if (script->checked % 2) {
            CHECK(!rk_recv(receiver, &got, sizeof got, NULL, PATIENCE));
            check_reply(script, &got);
            continue;
        }
        CHECK(!rk_peek(receiver, LONGEST_BURST, &burst, PATIENCE));
        for (size_t at = 0; at < burst.count; at++)
            check_reply(script, (const entry *)burst.messages + at);
        CHECK(!rk_release(receiver, burst.count));
    }
}

static uint64_t choose_burst(uint64_t *random)
{
    return random_below(random, 2) ? 1 : 1 + random_below(random, LONGEST_BURST);
}

/* It pauses between rounds, so that it leaves the test's other processes some CPU time. */
void stream_steadily(struct script *script)
{
    rk_sender *sender = attach_sender(script, CAPACITY, 0);
    rk_receiver *receiver = attach_receiver(script, CAPACITY, sender);
    rk_burst burst;
    for (uint64_t random = script->seed; !script->stops; usleep(BREATH_US)) {
        for (uint64_t calls = 1 + random_below(&random, 2); calls; calls--)
            CHECK(!send_some(script, sender, choose_burst(&random), PATIENCE));
        check_replies(script, receiver);
    }
    CHECK(!rk_sender_drain(sender, PATIENCE));
    CHECK(rk_peek(receiver, 1, &burst, 0) == -EAGAIN);
    close_sender(script, sender);
    close_receiver(script, receiver);
}

void write_entries(struct script *script)
{
    rk_sender *sender = attach_sender(script, CAPACITY, 0);
    for (uint64_t random = script->seed; !script->stops && script->sent < script->limit;) {
        const uint64_t most = choose_burst(&random), left = script->limit - script->sent;
        CHECK(!send_some(script, sender, most < left ? most : left, PATIENCE));
    }
    script->is_done = true;
    await_death();
}

void fork_child(struct script *script)
{
    rk_sender *sender = attach_sender(script, CAPACITY, 0);
    rk_receiver *receiver = attach_receiver(script, CAPACITY, NULL);
    const pid_t child = fork();
    rk_burst burst;
    CHECK(child >= 0);
    if (child)
        await_death();
    CHECK(try_entry(sender, script->writer, 0, 0) == -ECHILD);
    CHECK(rk_peek(receiver, 1, &burst, 0) == -ECHILD);
    CHECK(rk_sender_close(sender) == -ECHILD);
    script->is_done = true;
    for (const int64_t end = rk_now_ns() + 2 * PATIENCE; !script->stops && rk_now_ns() < end;)
        usleep(BREATH_US);
    _exit(0);
}
