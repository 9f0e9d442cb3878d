/* Graphs that may not be built. */
#include "kit.h"

#define MUST_NAME_BOTH(call, code, first, second)                                             \
    do {                                                                                      \
        MUST_FAIL(call, code, first);                                                         \
        cr_assert(strstr(rk_last_error(), second), "'%s' lacks %s", rk_last_error(), second); \
    } while (0)

static rk_actor *spawn_named(rk_runtime *runtime, const char *type, const char *name)
{
    return spawn_actor(runtime, type, ACTOR(.name = name));
}

Test(refusals, ports_of_different_types_even_of_one_size)
{
    rk_runtime *runtime = open_runtime(&port_actors, NULL);
    rk_actor *counter = spawn_named(runtime, "negate", "counter");
    rk_actor *dealer = spawn_named(runtime, "make_trade", "dealer");
    rk_actor *book = spawn_named(runtime, "join", "book");
    _Static_assert(sizeof(number) == sizeof(trade), "only the names differ");
    MUST_NAME_BOTH(rk_connect(counter, book, NULL), -EPROTOTYPE, "'counter'", "'book'");
    MUST_NAME_BOTH(rk_connect(dealer, book, EDGE(.to_port = 1)), -EPROTOTYPE, "trade", "quote");
    MUST(rk_connect(dealer, book, NULL));
    MUST(rk_close(runtime));
}

Test(refusals, ports_that_are_not_there)
{
    rk_runtime *runtime = open_runtime(&port_actors, NULL);
    rk_actor *fork = spawn_named(runtime, "split", "fork");
    rk_actor *tail = spawn_named(runtime, "negate", "tail");
    rk_sender *sender;
    rk_receiver *receiver;
    MUST_NAME_BOTH(rk_connect(fork, tail, EDGE(.from_port = 2)), -EINVAL, "'fork'", "port 2");
    MUST_NAME_BOTH(rk_connect(fork, tail, EDGE(.from_port = 1, .to_port = 1)), -EINVAL, "'tail'",
                   "port 1");
    MUST_FAIL(rk_connect(fork, tail, EDGE(.from_port = UINT32_MAX)), -EINVAL, "'fork'");
    MUST_FAIL(rk_sender_open(tail, SENDER(.size = sizeof(rk_sender_opts), .port = 4), &sender),
              -EINVAL, "'tail'");
    MUST_FAIL(
        rk_receiver_open(fork, RECEIVER(.size = sizeof(rk_receiver_opts), .port = 2), &receiver),
        -EINVAL, "'fork'");
    MUST(rk_close(runtime));
}

Test(refusals, cycles_and_duplicates_leave_a_diamond_working)
{
    rk_runtime *runtime = open_runtime(&flow_actors, NULL);
    rk_actor *top = spawn_affine(runtime, 1, 0, ACTOR(.name = "top"));
    rk_actor *side = spawn_affine(runtime, 1, 100, ACTOR(.name = "side"));
    rk_actor *bottom = spawn_affine(runtime, 1, 0, ACTOR(.name = "bottom"));
    MUST(rk_connect(top, side, NULL));
    MUST(rk_connect(side, bottom, NULL));
    MUST_FAIL(rk_connect(side, side, NULL), -ELOOP, "'side'");
    MUST_NAME_BOTH(rk_connect(side, top, NULL), -ELOOP, "'side'", "'top'");
    MUST_NAME_BOTH(rk_connect(bottom, top, NULL), -ELOOP, "'bottom'", "'top'");
    MUST_NAME_BOTH(rk_connect(top, side, NULL), -EEXIST, "'top'", "'side'");
    MUST(rk_connect(top, bottom, NULL));

    rk_sender *sender = open_sender(top, NULL);
    rk_receiver *receiver = open_receiver(bottom, NULL);
    MUST(rk_start(runtime));
    send_number(sender, 0, 1);
    MUST(rk_sender_close(sender));
    number got[2];
    receive(receiver, &got[0], sizeof *got);
    receive(receiver, &got[1], sizeof *got);
    MUST_EQUAL(got[0].value * got[1].value, 101);
    expect_end(receiver);
    MUST(rk_close(runtime));
}

Test(refusals, streams_that_have_ended_here_or_upstream)
{
    rk_runtime *runtime = open_runtime(&flow_actors, NULL);
    rk_actor *head = spawn_named(runtime, "affine", "head");
    rk_actor *tail = spawn_named(runtime, "affine", "tail");
    rk_actor *fresh = spawn_named(runtime, "affine", "fresh");
    rk_actor *stopped = spawn_named(runtime, "affine", "halted");
    MUST(rk_connect(head, tail, NULL));
    rk_sender *sender = open_sender(head, NULL);
    MUST(rk_start(runtime));
    MUST(rk_sender_close(sender));
    MUST(rk_stop(stopped));

    MUST_FAIL(rk_sender_open(head, NULL, &sender), -EPIPE, "'head'");
    MUST_FAIL(rk_sender_open(tail, NULL, &sender), -EPIPE, "'tail'");
    MUST_FAIL(rk_connect(fresh, tail, NULL), -EPIPE, "'tail'");
    MUST_NAME_BOTH(rk_connect(tail, fresh, NULL), -EPIPE, "'tail'", "'fresh'");
    MUST_FAIL(rk_connect(fresh, stopped, NULL), -EPIPE, "'halted'");
    MUST_FAIL(rk_connect(stopped, fresh, NULL), -EPIPE, "'halted'");
    MUST(rk_close(runtime));
}

Test(refusals, a_ring_too_small_for_the_outputs_of_one_message)
{
    rk_runtime *runtime = open_runtime(&flow_actors, NULL);
    rk_actor *from = spawn_actor(runtime, "repeat", NULL), *to = spawn_actor(runtime, "fold", NULL);
    MUST_FAIL(rk_connect(from, to, EDGE(.capacity = MOST_REPEATS - 1)), -EINVAL, "capacity of 2");
    MUST(rk_connect(from, to, EDGE(.capacity = MOST_REPEATS)));
    MUST(rk_close(runtime));
}

Test(refusals, actors_of_different_runtimes)
{
    rk_runtime *one = open_runtime(&flow_actors, NULL);
    char name[RK_NAME_SIZE];
    snprintf(name, sizeof name, "%.50s-other", runtime_stats(one).name);
    rk_runtime *other = open_runtime(&flow_actors, &(rk_runtime_opts){ .name = name });
    rk_actor *here = spawn_named(one, "affine", "here"),
             *there = spawn_named(other, "fold", "there");
    MUST_NAME_BOTH(rk_connect(here, there, NULL), -EXDEV, "'here'", "'there'");
    MUST(rk_close(other));
    MUST(rk_close(one));
}

Test(refusals, spreading_state_other_than_by_key_or_over_too_many_shards)
{
    rk_runtime *runtime = open_runtime(&flow_actors, NULL);
    rk_actor_opts opts = { .size = sizeof opts, .name = "ledger", .shards = 2 };
    rk_actor *actor;
    opts.spread = RK_SPREAD_EVENLY;
    MUST_FAIL(rk_spawn(runtime, "fold", &opts, &actor), -EINVAL, "'ledger'");
    opts.spread = RK_SPREAD_ORDERED;
    MUST_FAIL(rk_spawn(runtime, "fold", &opts, &actor), -EINVAL, "'ledger'");
    opts.shards = RK_MAX_SHARDS + 1;
    MUST_NAME_BOTH(rk_spawn(runtime, "affine", &opts, &actor), -E2BIG, "64", "65");
    MUST_FAIL(rk_find(runtime, "ledger", &actor), -ENOENT, "'ledger'");
    MUST(rk_close(runtime));
}

Test(refusals, an_ordered_actor_with_no_single_order_to_keep)
{
    rk_runtime *runtime = open_runtime(&flow_actors, NULL);
    rk_actor *ordered = spawn_actor(
        runtime, "affine", ACTOR(.name = "sorted", .shards = 2, .spread = RK_SPREAD_ORDERED));
    rk_actor *sharded = spawn_actor(runtime, "affine", ACTOR(.shards = 2));
    rk_actor *single = spawn_actor(runtime, "affine", NULL);
    rk_sender *sender;
    rk_receiver *receiver;
    MUST_FAIL(rk_connect(sharded, ordered, NULL), -EINVAL, "'sorted'");
    open_sender(ordered, NULL);
    MUST_FAIL(rk_connect(single, ordered, NULL), -EINVAL, "'sorted'");
    MUST_FAIL(rk_sender_open(ordered, NULL, &sender), -EINVAL, "'sorted'");

    /* A reader that came now could not know whose turn it is. */
    MUST(rk_start(runtime));
    MUST_FAIL(rk_receiver_open(ordered, NULL, &receiver), -EBUSY, "'sorted'");
    MUST_FAIL(rk_connect(ordered, single, NULL), -EBUSY, "'sorted'");
    MUST(rk_close(runtime));
}

/* What a tick emits in a shard whose turn it is not could never be read. */
Test(refusals, an_ordered_actor_that_handles_ticks)
{
    rk_runtime *runtime = open_runtime(&time_actors, NULL);
    rk_actor_opts opts = {
        .size = sizeof opts, .name = "sorted", .shards = 2, .spread = RK_SPREAD_ORDERED
    };
    rk_actor *actor;
    MUST_FAIL(rk_spawn(runtime, "stamp", &opts, &actor), -EINVAL, "'sorted'");
    opts.shards = 1;
    MUST(rk_spawn(runtime, "stamp", &opts, &actor));
    MUST(rk_close(runtime));
}

Test(refusals, replies_from_an_actor_that_the_sender_does_not_reach)
{
    rk_runtime *runtime = open_runtime(&flow_actors, NULL);
    rk_actor *asked = spawn_named(runtime, "affine", "asked");
    rk_actor *apart = spawn_named(runtime, "affine", "apart");
    rk_receiver_opts opts = { .size = sizeof opts, .replies_to = open_sender(asked, NULL) };
    rk_receiver *receiver;
    MUST_NAME_BOTH(rk_receiver_open(apart, &opts, &receiver), -EINVAL, "'asked'", "'apart'");
    MUST(rk_close(runtime));
}
