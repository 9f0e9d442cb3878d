/* Actors that use the program's own device memory, when the GPU goes or they move. */
#include <sys/mman.h>

#include "endpoint/receiver.h"
#include "gpu/program.h"
#include "line.h"

/* The two copies differ, so a result tells which of them was used. */
enum { ON_DEVICE = 1000, ON_HOST = 2000 };

static uint32_t host_copy = ON_HOST;

static struct rig open_bound(bool on_device, bool on_host)
{
    rk_buffer_binding binding = { .host = on_host ? &host_copy : NULL };
    use_cuda(0);
    if (on_device) {
        MUST_CU(cuMemAlloc(&binding.device, sizeof host_copy));
        MUST_CU(cuMemcpyHtoD(binding.device, &(uint32_t){ ON_DEVICE }, sizeof host_copy));
        MUST_CU(cuCtxSynchronize());
    }
    return open_rig(
        &failover_actors, "look_up",
        &(struct rig_opts){ .actor = { .backend = on_device ? RK_BACKEND_CUDA : RK_BACKEND_SIMD,
                                       .buffers = &binding,
                                       .buffer_count = 1 } });
}

static void ask(const struct rig *rig)
{
    MUST(rk_send(rig->sender, 0, &(uint32_t){ 0 }, sizeof(uint32_t), PATIENCE));
}

static uint32_t look_up(const struct rig *rig)
{
    uint32_t found;
    ask(rig);
    receive(rig->receiver, &found, sizeof found);
    return found;
}

Test(buffers, give_way_to_their_host_copies_after_a_fault)
{
    require_simulator();
    struct rig rig = open_bound(true, true);
    MUST_EQUAL(look_up(&rig), ON_DEVICE);
    strike(GPUSIM_ECC);
    MUST_EQUAL(look_up(&rig), ON_HOST);
    MUST_EQUAL(finish_rig(&rig).block.messages_processed, 2);
}

Test(buffers, without_a_host_copy_fail_their_actor_alone)
{
    require_simulator();
    struct rig rig = open_bound(true, false);
    struct line other = add_line(rig.runtime, &(struct line_opts){ 0 });
    uint32_t found;
    echo_notes(&other, 3);
    MUST_EQUAL(look_up(&rig), ON_DEVICE);
    strike(GPUSIM_ECC);
    echo_notes(&other, 3);
    MUST_FAIL(rk_recv(rig.receiver, &found, sizeof found, NULL, PATIENCE), -EIO, "host copy");
    MUST_EQUAL(actor_stats(rig.actor).state, RK_ACTOR_FAILED);
    finish_line(&other);
    MUST_EQUAL(rk_close(rig.runtime), -EIO);
}

Test(buffers, follow_their_actor_when_it_moves)
{
    struct rig rig = open_bound(true, true);
    MUST(rk_move(rig.actor, RK_BACKEND_SIMD));
    MUST_EQUAL(look_up(&rig), ON_HOST);
    MUST(rk_move(rig.actor, RK_BACKEND_CUDA));
    MUST_EQUAL(look_up(&rig), ON_DEVICE);
    finish_rig(&rig);
}

Test(buffers, keep_their_actor_where_they_have_an_address)
{
    for (int on_device = 0; on_device <= 1; on_device++) {
        struct rig rig = open_bound(on_device, !on_device);
        MUST_FAIL(rk_move(rig.actor, on_device ? RK_BACKEND_SIMD : RK_BACKEND_CUDA), -ENODEV,
                  "buffer");
        MUST_EQUAL(look_up(&rig), on_device ? ON_DEVICE : ON_HOST);
        finish_rig(&rig);
    }
}

Test(buffers, without_a_host_copy_end_the_stream_of_an_ended_actor_only_once)
{
    require_simulator();
    rk_buffer_binding binding = { 0 };
    uint32_t found = 0;
    use_cuda(0);
    MUST_CU(cuMemAlloc(&binding.device, sizeof found));
    MUST_CU(cuMemcpyHtoD(binding.device, &found, sizeof found));
    MUST_CU(cuCtxSynchronize());
    struct line other = open_line(&(struct line_opts){ .unstarted = true });
    rk_actor *actor = spawn_actor(other.runtime, "look_up",
                                  &(rk_actor_opts){ .buffers = &binding, .buffer_count = 1 });
    rk_sender *sender = open_sender(actor, NULL);
    rk_receiver *receiver = open_receiver(actor, NULL);
    MUST(rk_start(other.runtime));
    MUST(rk_send(sender, 0, &found, sizeof found, PATIENCE));
    MUST(rk_sender_close(sender));
    WAIT_UNTIL(rk_load_acquire(receiver->inputs->ring.doorbell) == receiver->inputs->next + 2);
    strike(GPUSIM_ECC);
    echo_notes(&other, 3);
    await_loss(other.runtime);
    MUST(rk_drain(other.actors[0], PATIENCE));
    receive(receiver, &found, sizeof found);
    MUST_FAIL(rk_recv(receiver, &found, sizeof found, NULL, PATIENCE), -EIO, "host copy");
    MUST_EQUAL(rk_close(other.runtime), -EIO);
}

/* After a trap, a forked child tries the waiting messages first. */
Test(buffers, see_each_message_once_whatever_a_fork_does_with_their_pages)
{
    enum { BYTES = 1 << 20, COUNTER = BYTES / sizeof(uint32_t) - 1, BEFORE = 40, MESSAGES = 5 };
    const int advices[] = { MADV_NORMAL, MADV_DONTFORK, MADV_WIPEONFORK };
    require_simulator();
    use_cuda(0);
    struct rig rig = { .runtime = open_runtime(&failover_actors, NULL) }, rigs[COUNT_OF(advices)];
    for (size_t at = 0; at < COUNT_OF(advices); at++) {
        uint32_t *words = mmap(NULL, BYTES, PROT_READ | PROT_WRITE,
                               MAP_ANONYMOUS | (at ? MAP_PRIVATE : MAP_SHARED), -1, 0);
        cr_assert(words != MAP_FAILED && !madvise(words, BYTES, advices[at]));
        words[COUNTER] = BEFORE;
        rk_buffer_binding binding = { .host = words };
        MUST_CU(cuMemAlloc(&binding.device, BYTES));
        rig.actor = spawn_actor(rig.runtime, "count_in_buffer",
                                &(rk_actor_opts){ .buffers = &binding, .buffer_count = 1 });
        rig.sender = open_sender(rig.actor, NULL);
        rig.receiver = open_receiver(rig.actor, NULL);
        for (int left = MESSAGES; left; left--)
            MUST(rk_send(rig.sender, 0, &(uint32_t){ COUNTER }, sizeof(uint32_t), 0));
        rigs[at] = rig;
    }
    strike(GPUSIM_ILLEGAL);
    MUST(rk_start(rig.runtime));
    for (size_t at = 0; at < COUNT_OF(advices); at++)
        for (uint32_t count = BEFORE + 1, got; count <= BEFORE + MESSAGES; count++) {
            receive(rigs[at].receiver, &got, sizeof got);
            MUST_EQUAL(got, count);
        }
    MUST_EQUAL(runtime_stats(rig.runtime).state, RK_DEGRADED);
    MUST(rk_close(rig.runtime));
}
