/* The echo and the chain in the C++ Actor Framework. Its client is an event-based actor too, since
 * a blocking one would sleep on a condition variable. Messages are plain integers, the cheapest to
 * match, and are sent from inside the actors, so that a worker queues the next job for itself. */
#include <atomic>
#include <cstring>

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/exit_reason.hpp>
#include <caf/thread_hook.hpp>

#include <rk/rk.h>

extern "C" {
#include "harness/fail.h"
#include "harness/flow.h"
#include "peers/peers.h"

/* The variant is the number of threads, which take the seats from the client's on. */
round_fn caf_echo, caf_chain;
}

namespace
{

class worker_pinner : public caf::thread_hook
{
  public:
    void init(caf::actor_system &) override
    {
    }

    void thread_started() override
    {
        char name[16];
        int code = pthread_getname_np(pthread_self(), name, sizeof name);
        if (code)
            fail_call("pthread_getname_np", code);
        /* 0.17.6 gives its workers the second name. */
        if (!std::strcmp(name, "caf.worker") || !std::strcmp(name, "caf.multiplexer"))
            pin_to_seat(seated++);
    }

    void thread_terminates() override
    {
    }

    std::atomic<int> seated{ 0 };
};

/* Keeps a window in flight: each reply makes room for another message until the time is up. */
struct client {
    int stages = 0;
    uint64_t rise = 0; /* what each stage adds */
    caf::event_based_actor *self = nullptr;
    caf::actor first_stage;
    uint64_t sent = 0, received = 0, untimed = 0;
    int64_t began = 0, length_ns = 0;
    bool sending = false;

    void send()
    {
        message next = make_message(sent++);
        self->send(first_stage, next.word[0], next.word[1], next.word[2], next.word[3]);
    }

    void stream_for(int64_t ns)
    {
        untimed = received;
        length_ns = ns;
        sending = true;
        began = rk_now_ns();
        for (int at = 0; at < WINDOW; at++)
            send();
    }

    /* Returns whether that was the last one. */
    bool receive(const message &reply)
    {
        check_reply(&reply, received++ + stages * rise);
        if (received % WINDOW == 0 && rk_now_ns() - began >= length_ns)
            sending = false;
        if (sending)
            send();
        return received == sent;
    }
};

caf::behavior stage(caf::event_based_actor *self, const caf::actor &next, uint64_t rise)
{
    self->link_to(next); /* so that all end with the client */
    return { [=](uint64_t a, uint64_t b, uint64_t c, uint64_t d) {
        self->send(next, a + rise, b + rise, c + rise, d + rise);
    } };
}

caf::behavior run_client(caf::event_based_actor *self, client *state, double *figures)
{
    state->self = self;
    state->first_stage = caf::actor_cast<caf::actor>(self);
    for (int at = 0; at < state->stages; at++)
        state->first_stage = self->spawn(stage, state->first_stage, state->rise);
    state->stream_for(settings.round_ns / 8);
    return { [=](uint64_t a, uint64_t b, uint64_t c, uint64_t d) {
        if (!state->receive(message{ { a, b, c, d } }))
            return;
        if (!state->untimed) {
            state->stream_for(settings.round_ns);
            return;
        }
        figures[0] =
            double(state->received - state->untimed) * 1e3 / double(rk_now_ns() - state->began);
        state->first_stage = nullptr;
        self->quit(caf::exit_reason::user_shutdown);
    } };
}

void play(int stages, uint64_t rise, int threads, double *figures)
{
    client state;
    state.stages = stages;
    state.rise = rise;
    caf::actor_system_config config;
    config.set("scheduler.max-threads", threads);
    /* Idle workers poll for the whole round, and never sleep. */
    config.set("work-stealing.aggressive-poll-attempts", 1 << 30);
    config.add_thread_hook<worker_pinner>();
    const auto &pinner = static_cast<const worker_pinner &>(*config.thread_hooks_.back());
    unpin();
    {
        caf::actor_system system(config); /* its destructor waits for the actors */
        system.spawn(run_client, &state, figures);
    }
    if (pinner.seated != threads)
        fail("%d of its %d workers were pinned", pinner.seated.load(), threads);
}

} // namespace

void caf_echo(int variant, double *figures)
{
    play(1, 0, variant, figures);
}

void caf_chain(int variant, double *figures)
{
    play(CHAIN_STAGES, 1, variant, figures);
}
