/* Replies by sender and tag, and one completion for each request. */
#include "kit.h"

enum { CLIENTS = 6, REQUESTS = 24, IN_FLIGHT = 8 };

struct client {
    rk_actor *first, *last;
    uint64_t index, answered;
    pthread_t thread;
    int status;
};

/* All clients use the same tags and keys, so only the value shows whose answer it is. */
static int ask_some(struct client *client, rk_sender *sender, rk_receiver *receiver)
{
    uint64_t first = client->answered, seen = 0;
    int status = 0;
    for (uint64_t tag = first; !status && tag < first + IN_FLIGHT; tag++) {
        rk_send_opts opts = { .size = sizeof opts, .key = tag, .tag = tag };
        uint64_t value = client->index * 1000 + tag;
        status = rk_send_with(sender, &opts, &value, sizeof value, PATIENCE);
    }
    for (int left = IN_FLIGHT; !status && left; left--) {
        rk_info info = { .size = sizeof info };
        number got;
        status = rk_recv(receiver, &got, sizeof got, &info, PATIENCE);
        if (status)
            break;
        if (info.tag - first >= IN_FLIGHT || seen >> (info.tag - first) & 1 ||
            got.value != 3 * (client->index * 1000 + info.tag) + 1)
            return -EBADMSG;
        seen |= UINT64_C(1) << (info.tag - first);
        client->answered++;
    }
    return status;
}

static void *ask(void *argument)
{
    struct client *client = argument;
    rk_sender *sender = NULL;
    rk_receiver *receiver = NULL;
    int status = rk_sender_open(client->first, NULL, &sender);
    if (!status)
        status = rk_receiver_open(client->last,
                                  RECEIVER(.size = sizeof(rk_receiver_opts), .replies_to = sender),
                                  &receiver);
    while (!status && client->answered < REQUESTS)
        status = ask_some(client, sender, receiver);
    client->status = status ? status : rk_receiver_close(receiver) | rk_sender_close(sender);
    return NULL;
}

static void check_clients(rk_runtime *runtime, rk_actor *first, rk_actor *last)
{
    struct client clients[CLIENTS];
    open_sender(first, NULL); /* or the stream would end with the first client */
    MUST(rk_start(runtime));
    for (int at = 0; at < CLIENTS; at++) {
        clients[at] = (struct client){ .first = first, .last = last, .index = (uint64_t)at };
        MUST_EQUAL(pthread_create(&clients[at].thread, NULL, ask, &clients[at]), 0);
    }
    for (int at = 0; at < CLIENTS; at++) {
        MUST_EQUAL(pthread_join(clients[at].thread, NULL), 0);
        MUST_EQUAL(clients[at].status, 0);
    }
    expect_counts(last, CLIENTS * REQUESTS, 0, 0);
    MUST(rk_close(runtime));
}

Test(requests, of_many_threads_to_one_actor_each_come_back_to_their_own)
{
    rk_runtime *runtime = open_runtime(&flow_actors, NULL);
    rk_actor *actor = spawn_affine(runtime, 3, 1, NULL);
    check_clients(runtime, actor, actor);
}

Test(requests, of_many_threads_come_back_through_shards_and_back_ends)
{
    rk_runtime *runtime = open_runtime(&flow_actors, NULL);
    rk_actor *first = spawn_affine(runtime, 3, 0, ACTOR(.backend = RK_BACKEND_SIMD));
    rk_actor *last = spawn_affine(runtime, 1, 1, ACTOR(.shards = 2, .spread = RK_SPREAD_HASH));
    MUST(rk_connect(first, last, NULL));
    check_clients(runtime, first, last);
}

/* Stages that change nothing stand around `type`, as `placement` has them, unless it stands alone.
 * The rig's receiver takes the replies to its sender, and its actor is the one of that type. */
static struct rig open_service(const char *type, rk_actor_opts opts, bool alone, unsigned placement)
{
    struct rig rig = { .runtime = open_runtime(&flow_actors, NULL) };
    opts.backend = placed(placement, 1);
    rk_actor *first = rig.actor = spawn_actor(rig.runtime, type, &opts), *last = first;
    if (!alone) {
        first = spawn_affine(rig.runtime, 1, 0, ACTOR(.backend = placed(placement, 0)));
        last = spawn_affine(rig.runtime, 1, 0, ACTOR(.backend = placed(placement, 2)));
        MUST(rk_connect(first, rig.actor, NULL));
        MUST(rk_connect(rig.actor, last, NULL));
    }
    rig.sender = open_sender(first, SENDER(.flags = RK_COMPLETIONS));
    rig.receiver = open_receiver(last, RECEIVER(.replies_to = rig.sender));
    return rig;
}

/* `status` is what rk_recv() gives in place of a message. */
static void expect_no_output(rk_receiver *receiver, uint64_t key, uint64_t tag, int status,
                             int error)
{
    rk_info info = { .size = sizeof info };
    number got;
    MUST_EQUAL(rk_recv(receiver, &got, sizeof got, &info, PATIENCE), status);
    MUST_EQUAL(info.key, key);
    MUST_EQUAL(info.tag, tag);
    MUST_EQUAL(info.error, error);
    MUST_EQUAL(info.flags, RK_COMPLETE);
}

static void check_completions(struct rig rig)
{
    enum { COUNT = 28 };
    MUST(rk_start(rig.runtime));
    for (uint64_t n = 0; n < COUNT; n++)
        send_labelled(rig.sender, (rk_send_opts){ .key = n, .tag = 100 + n }, n);
    for (uint64_t n = 0; n < COUNT; n++) {
        int count = repeats_of(n);
        if (count <= 0)
            expect_no_output(rig.receiver, n, 100 + n, -ENOMSG, count);
        for (int at = 0; at < count; at++) {
            rk_info info = expect_number(rig.receiver, n, 10 * n + (uint64_t)at);
            MUST_EQUAL(info.tag, 100 + n);
            MUST_EQUAL(info.flags, at == count - 1 ? RK_COMPLETE : 0);
        }
    }
    expect_counts(rig.actor, COUNT - COUNT / FAILS_ONE_IN, 0, COUNT / FAILS_ONE_IN);
    finish_rig(&rig);
}

Test(completions, come_with_the_last_output_or_in_place_of_none)
{
    check_completions(open_service("repeat", (rk_actor_opts){ 0 }, true, 0));
    check_completions(open_service("team_repeat", (rk_actor_opts){ 0 }, true, 0));
}

Test(completions, pass_down_a_chain)
{
    check_completions(open_service("repeat", (rk_actor_opts){ 0 }, false, 0));
    check_completions(open_service("repeat", (rk_actor_opts){ 0 }, false, 0x2));
}

Test(completions, keep_their_place_in_an_ordered_stream)
{
    check_completions(open_service(
        "team_repeat", (rk_actor_opts){ .shards = 3, .spread = RK_SPREAD_ORDERED }, false, 0));
}

Test(completions, tell_of_a_request_that_waited_too_long)
{
    for (int alone = 0; alone <= 1; alone++) {
        struct rig rig = open_service("fold", (rk_actor_opts){ 0 }, alone, 0);
        send_labelled(rig.sender, (rk_send_opts){ .key = 4, .tag = 1, .max_age_ns = 1 }, 10);
        send_labelled(rig.sender, (rk_send_opts){ .key = 4, .tag = 2, .max_age_ns = PATIENCE }, 20);
        sleep_ns(A_WHILE);
        MUST(rk_start(rig.runtime));
        expect_no_output(rig.receiver, 4, 1, -ENOMSG, -ETIME);
        MUST_EQUAL(expect_number(rig.receiver, 4, 20).tag, 2);
        expect_counts(rig.actor, 1, alone, 0);
        finish_rig(&rig);
    }
}

Test(completions, tell_of_a_request_that_a_full_table_refused_or_dropped)
{
    for (int variant = 0; variant < 4; variant++) {
        rk_table_policy policy = variant / 2 ? RK_TABLE_DROP : RK_TABLE_REFUSE;
        struct rig rig =
            open_service("fold", (rk_actor_opts){ .keys = 1, .when_full = policy }, variant % 2, 0);
        MUST(rk_start(rig.runtime));
        send_labelled(rig.sender, (rk_send_opts){ .key = 1, .tag = 11 }, 10);
        send_labelled(rig.sender, (rk_send_opts){ .key = 2, .tag = 12 }, 20);
        MUST_EQUAL(expect_number(rig.receiver, 1, 10).flags, RK_COMPLETE);
        expect_no_output(rig.receiver, 2, 12, policy == RK_TABLE_DROP ? -ENOMSG : -ENOSPC, -ENOSPC);
        finish_rig(&rig);
    }
}

Test(completions, reach_only_the_receiver_of_the_sender_that_asked)
{
    struct rig rig = open_service("repeat", (rk_actor_opts){ 0 }, true, 0);
    rk_sender *other = open_sender(rig.actor, NULL);
    rk_receiver *others = open_receiver(rig.actor, RECEIVER(.replies_to = other));
    rk_receiver *all = open_receiver(rig.actor, NULL);
    MUST(rk_start(rig.runtime));
    send_numbers(rig.sender, 0, 2, 1);
    MUST(rk_drain(rig.actor, PATIENCE));
    send_numbers(other, 4, 2, 1);
    MUST(rk_sender_close(other));
    MUST(rk_sender_close(rig.sender));

    expect_no_output(rig.receiver, 0, 0, -ENOMSG, 0);
    MUST_EQUAL(expect_number(rig.receiver, 0, 10).flags, RK_COMPLETE);
    MUST_EQUAL(expect_number(others, 0, 50).flags, 0);
    MUST_EQUAL(expect_number(all, 0, 10).flags, 0);
    MUST_EQUAL(expect_number(all, 0, 50).flags, 0);
    expect_end(rig.receiver);
    expect_end(others);
    expect_end(all);
    MUST(rk_close(rig.runtime));
}

Test(completions, come_once_when_the_outputs_of_a_request_part_for_different_shards)
{
    enum { COUNT = 20 };
    rk_runtime *runtime = open_runtime(&flow_actors, NULL);
    rk_actor *scatter = spawn_actor(runtime, "scatter", NULL);
    rk_actor *last = spawn_affine(runtime, 1, 0, ACTOR(.shards = 3, .spread = RK_SPREAD_MODULO));
    MUST(rk_connect(scatter, last, NULL));
    rk_sender *sender = open_sender(scatter, SENDER(.flags = RK_COMPLETIONS));
    rk_receiver *receiver = open_receiver(last, RECEIVER(.replies_to = sender));
    MUST(rk_start(runtime));
    for (uint64_t n = 0; n < COUNT; n++)
        send_labelled(sender, (rk_send_opts){ .key = n, .tag = n }, n);
    MUST(rk_sender_close(sender));

    int completions[COUNT] = { 0 };
    for (int left = COUNT * MOST_REPEATS; left; left--) {
        number got;
        rk_info info = receive(receiver, &got, sizeof got);
        cr_assert_lt(info.tag, COUNT);
        MUST_EQUAL(got.value, 10 * info.tag + info.key - info.tag);
        completions[info.tag] += info.flags == RK_COMPLETE;
    }
    expect_end(receiver);
    for (int n = 0; n < COUNT; n++)
        MUST_EQUAL(completions[n], 1);
    MUST(rk_close(runtime));
}
