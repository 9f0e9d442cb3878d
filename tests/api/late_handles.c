/* Senders and receivers that come and go while actors run, and the engines that changes leave
 * alone. A resident kernel is launched again only after a change has quiesced its engine. */
#include "support/numbers.h"

enum { CLIENTS = 200 };

struct client {
    rk_sender *sender;
    rk_receiver *receiver;
};

static struct client open_client(rk_actor *actor)
{
    rk_sender *sender = open_sender(actor, NULL);
    return (struct client){ sender,
                            open_receiver(actor, &(rk_receiver_opts){ .replies_to = sender }) };
}

static void ask(struct client client, uint64_t number)
{
    send_numbers(client.sender, number, number + 1);
    expect_numbers(client.receiver, number, number + 1);
}

static void close_client(struct client client)
{
    MUST(rk_sender_close(client.sender));
    MUST(rk_receiver_close(client.receiver));
}

static struct rig open_resident_rig(void)
{
    if (backend_under_test() != RK_BACKEND_CUDA)
        cr_skip_test("this counts a kernel's launches");
    struct rig rig =
        open_rig(&number_module, "echo", &(struct rig_opts){ .runtime.residency = RK_RESIDENT });
    echo_numbers(&rig, 0, 1);
    return rig;
}

static uint64_t launches_of(rk_runtime *runtime)
{
    rk_kernel_stats kernel = { .size = sizeof kernel };
    MUST(rk_get_kernel_stats(runtime, &kernel));
    return kernel.launches;
}

Test(late_handles, each_get_their_own_replies_and_the_stream_still_ends)
{
    static struct client clients[CLIENTS];
    rk_runtime *runtime = open_runtime(&number_module, NULL);
    rk_actor *actor = spawn_actor(runtime, "echo", NULL);
    MUST(rk_start(runtime));
    for (size_t at = 0; at < CLIENTS; at++)
        clients[at] = open_client(actor);
    for (size_t at = 0; at < CLIENTS; at++)
        send_numbers(clients[at].sender, at, at + 1);
    for (size_t at = 0; at < CLIENTS; at++) {
        expect_numbers(clients[at].receiver, at, at + 1);
        MUST(rk_sender_close(clients[at].sender));
    }
    for (size_t at = 0; at < CLIENTS; at++)
        MUST_EQUAL(try_receive(clients[at].receiver, PATIENCE), -ENODATA);
    MUST_EQUAL(actor_stats(actor).messages_offered, CLIENTS);
    MUST(rk_close(runtime));
}

Test(late_handles, of_which_a_receiver_has_closed_hold_nothing_back)
{
    struct rig rig = open_rig(&number_module, "echo", NULL);
    rk_receiver *full = open_receiver(rig.actor, &(rk_receiver_opts){ .capacity = 4 });
    send_numbers(rig.sender, 0, 100);
    expect_numbers(rig.receiver, 0, 4);
    MUST(rk_receiver_close(full));
    expect_numbers(rig.receiver, 4, 100);
    MUST(rk_drain(rig.actor, PATIENCE));
    MUST_EQUAL(actor_stats(rig.actor).block.output_queue_depth, 0);
    finish_rig(&rig);
}

Test(late_handles, give_up_their_names_when_they_close)
{
    struct rig rig = open_rig(&number_module, "echo", NULL);
    const rk_sender_opts sending = { .size = sizeof sending, .name = "feed" };
    const rk_receiver_opts receiving = { .size = sizeof receiving, .name = "feed" };
    for (int round = 0; round < 3; round++) {
        struct client first = { open_sender(rig.actor, &sending),
                                open_receiver(rig.actor, &receiving) },
                      second;
        MUST_FAIL(rk_sender_open(rig.actor, &sending, &second.sender), -EEXIST, "feed");
        MUST_FAIL(rk_receiver_open(rig.actor, &receiving, &second.receiver), -EEXIST, "feed");
        close_client(first);
    }
    finish_rig(&rig);
}

Test(late_handles, leave_nothing_in_a_snapshot_that_a_restore_would_miss)
{
    struct rig rig = open_rig(&number_module, "echo", NULL);
    rk_snapshot *snapshot;
    for (int round = 0; round < 5; round++)
        close_client(open_client(rig.actor));
    MUST(rk_drain(rig.actor, PATIENCE));
    MUST(rk_snapshot_take(rig.runtime, &snapshot));
    finish_rig(&rig);
    rig = open_rig(&number_module, "echo", &(struct rig_opts){ .unstarted = true });
    MUST(rk_restore(rig.runtime, snapshot));
    rk_snapshot_free(snapshot);
    MUST(rk_start(rig.runtime));
    echo_numbers(&rig, 0, 10);
    finish_rig(&rig);
}

Test(late_handles, mostly_leave_the_kernel_running)
{
    struct rig rig = open_resident_rig();
    size_t undisturbed = 0;
    for (size_t at = 0; at < CLIENTS; at++) {
        const uint64_t before = launches_of(rig.runtime);
        struct client client = open_client(rig.actor);
        ask(client, at);
        expect_numbers(rig.receiver, at, at + 1);
        close_client(client);
        undisturbed += launches_of(rig.runtime) == before;
    }
    cr_assert_geq(undisturbed, CLIENTS * 8 / 10);
    finish_rig(&rig);
}

Test(late_handles, close_with_their_descriptors_and_no_launch)
{
    struct rig rig = open_resident_rig();
    struct client client = open_client(rig.actor);
    int fd;
    MUST(rk_sender_fd(client.sender, &fd));
    MUST(rk_receiver_fd(client.receiver, &fd));
    echo_numbers(&rig, 1, 2);
    const uint64_t before = launches_of(rig.runtime);
    close_client(client);
    echo_numbers(&rig, 2, 3);
    MUST_EQUAL(launches_of(rig.runtime), before);
    finish_rig(&rig);
}

Test(changes, of_an_actor_on_workers_leave_the_kernel_running)
{
    struct rig rig = open_resident_rig(), other = { rig.runtime };
    const uint64_t before = launches_of(rig.runtime);
    other.actor = spawn_actor(rig.runtime, "echo", &(rk_actor_opts){ .backend = RK_BACKEND_SIMD });
    other.sender = open_sender(other.actor, NULL);
    other.receiver = open_receiver(other.actor, NULL);
    MUST(rk_pause(other.actor));
    MUST(rk_resume(other.actor));
    MUST(rk_send_params(other.sender, &(char){ 0 }, 1, PATIENCE));
    echo_numbers(&other, 0, 10);
    MUST(rk_stop(spawn_actor(rig.runtime, "echo", &(rk_actor_opts){ .backend = RK_BACKEND_SIMD })));
    echo_numbers(&rig, 1, 2);
    MUST_EQUAL(launches_of(rig.runtime), before);

    MUST(rk_move(other.actor, RK_BACKEND_CUDA)); /* its memory is pinned only now */
    echo_numbers(&other, 10, 20);
    finish_rig(&rig);
}

Test(changes, on_workers_ignore_an_old_actor_of_the_gpu_that_cannot_be_freed)
{
    struct rig rig = open_resident_rig();
    rk_actor *old = spawn_actor(rig.runtime, "echo", NULL);
    rk_receiver *unclosed = open_receiver(old, NULL);
    MUST(rk_stop(old));
    MUST_EQUAL(try_receive(unclosed, PATIENCE), -ENODATA);
    echo_numbers(&rig, 1, 2);
    const uint64_t before = launches_of(rig.runtime);
    for (int count = 0; count < RK_STOPPED_KEPT + 2; count++)
        MUST(rk_stop(
            spawn_actor(rig.runtime, "echo", &(rk_actor_opts){ .backend = RK_BACKEND_SIMD })));
    echo_numbers(&rig, 2, 3);
    MUST_EQUAL(launches_of(rig.runtime), before);
    finish_rig(&rig);
}

Test(changes, of_an_actor_on_the_gpu_do_not_wait_for_a_worker)
{
    struct rig rig = open_resident_rig(), slow = { rig.runtime };
    slow.actor = spawn_actor(rig.runtime, "dawdle", &(rk_actor_opts){ .backend = RK_BACKEND_SIMD });
    slow.sender = open_sender(slow.actor, NULL);
    slow.receiver = open_receiver(slow.actor, NULL);
    send_delay(slow.sender, 0);
    await_delay(slow.receiver, 0);
    send_delay(slow.sender, 3 * SECOND);
    sleep_ns(200 * MILLISECOND);
    MUST(rk_pause(rig.actor));
    MUST(rk_resume(rig.actor));
    MUST_EQUAL(try_receive(slow.receiver, 0), -EAGAIN);
    finish_rig(&rig);
}
