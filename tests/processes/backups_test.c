/* A client writes over messages that the GPU has handled, and then the GPU is lost. */
#include "endpoint/sender.h"
#include "engine/cuda/cuda.h"
#include "processes/clients.h"

PROCESS_SUITE(backups);

enum { ENTRIES = 10, SALT = 77 };

/* The vandal is attached from this process, so that the test can reach its ring. */
struct scene {
    struct books books;
    rk_sender *vandal;
    rk_receiver *audit; /* of all outputs, or NULL */
    struct client steady;
    struct rk_cuda *cuda;
    const struct rk_ring *ring; /* the runtime's side of the vandal's */
};

static struct scene attach_vandal(bool has_audit)
{
    struct scene scene = { open_on_gpu(RK_RECOVERY_FAILOVER, 1, 1024) };
    rk_runtime *runtime = scene.books.runtime;
    if (has_audit)
        scene.audit = open_receiver(scene.books.ledger, &(rk_receiver_opts){ .capacity = 1 << 16 });
    MUST(rk_start(runtime));
    MUST(rk_sender_attach(RUNTIME, "ledger", RK_TYPE(entry), NULL, &scene.vandal, PATIENCE));
    pthread_mutex_lock(&runtime->lock);
    for (const struct rk_link *link = runtime->actors[0]->feeds; link; link = link->next_feed)
        scene.ring = link->is_spare ? scene.ring : link->rings;
    pthread_mutex_unlock(&runtime->lock);
    scene.cuda = (struct rk_cuda *)rk_engines_default(&runtime->engines);
    MUST_EQUAL(scene.cuda && scene.ring, true);
    return scene;
}

static struct scene set_scene(bool has_audit)
{
    struct scene scene = attach_vandal(has_audit);
    scene.steady = start_steady_client();
    return scene;
}

static void send_entries(const struct scene *scene)
{
    uint64_t next = ENTRIES / 2;
    for (uint64_t number = 0; number < next; number++)
        MUST(try_entry(scene->vandal, 0, number, PATIENCE));
    while (next < ENTRIES)
        MUST(try_burst(scene->vandal, 0, &next, ENTRIES - next, PATIENCE));
}

static bool is_backed_up(const struct scene *scene)
{
    pthread_mutex_lock(&scene->cuda->lock);
    const uint64_t end = scene->ring->backup->end;
    pthread_mutex_unlock(&scene->cuda->lock);
    return end == scene->vandal->routes->tail;
}

/* It releases the slots that it has the effects of. */
static void await_checkpoint(const struct scene *scene)
{
    const struct rk_route *route = scene->vandal->routes;
    WAIT_UNTIL(rk_load_relaxed(route->ring.consumed) == route->tail);
}

typedef void vandalism_fn(const struct rk_ring_view *ring, uint64_t position);

static void erase_envelope(const struct rk_ring_view *ring, uint64_t position)
{
    ring->envelopes[rk_slot(ring, position)] = (rk_envelope){ 0 };
}

/* The record stays valid, but would have no output. */
static void change_payload(const struct rk_ring_view *ring, uint64_t position)
{
    ((entry *)rk_payload(ring, position))->deed = FILTER;
}

static void change_key(const struct rk_ring_view *ring, uint64_t position)
{
    ring->envelopes[rk_slot(ring, position)].key++;
}

static void change_key_and_zero_seals(const struct rk_ring_view *ring, uint64_t position)
{
    change_key(ring, position);
    rk_ring_head_of(ring)->sealed = 0;
}

static void vandalise(const struct scene *scene, vandalism_fn *vandalism)
{
    const struct rk_route *route = scene->vandal->routes;
    for (uint64_t position = route->tail - ENTRIES; position != route->tail; position++)
        vandalism(&route->ring, position);
}

/* The next entry shows the state and the params that the replay has left. */
static void check_ledger(const struct scene *scene, uint64_t count, uint64_t salt)
{
    rk_sender *sender;
    rk_receiver *replies;
    entry got;
    MUST(rk_sender_open(scene->books.ledger, NULL, &sender));
    replies = open_receiver(scene->books.ledger, &(rk_receiver_opts){ .replies_to = sender });
    MUST(try_entry(sender, 0, count, PATIENCE));
    receive(replies, &got, sizeof got);
    MUST_EQUAL(got.count, count);
    MUST_EQUAL(got.salt, salt);
    MUST(rk_sender_close(sender));
}

static void finish(const struct scene *scene, uint64_t entries)
{
    uint64_t arrived = 0, outputs = 0;
    await_progress(scene->steady);
    const uint64_t all = entries + stop_steady_client(scene->steady);
    while (scene->audit && outputs < all) {
        const uint64_t more = audit_some(scene->audit, &arrived, 1, PATIENCE);
        cr_assert(more, "%d outputs are missing", (int)(all - outputs));
        outputs += more;
    }
    MUST_EQUAL(arrived, scene->audit ? entries : 0);
    MUST_EQUAL(await_balance(scene->books.ledger).block.messages_processed, all);
    (void)rk_sender_close(scene->vandal); /* it may have been cut off */
    MUST(rk_close(scene->books.runtime));
}

static void vandalise_after_backup(vandalism_fn *vandalism)
{
    const struct scene scene = set_scene(true);
    send_entries(&scene);
    WAIT_UNTIL(is_backed_up(&scene));
    vandalise(&scene, vandalism);
    await_progress(scene.steady);
    lose_gpu(scene.books, 0);
    check_ledger(&scene, ENTRIES, 0);
    finish(&scene, ENTRIES + 1);
}

Test(backups, replay_erased_messages)
{
    vandalise_after_backup(erase_envelope);
}

Test(backups, replay_changed_messages_as_they_were)
{
    vandalise_after_backup(change_payload);
}

Test(backups, replay_changed_params_as_they_were)
{
    const struct scene scene = attach_vandal(true);
    pthread_mutex_lock(&scene.cuda->lock);
    MUST(rk_send_params(scene.vandal, &(uint64_t){ SALT }, sizeof(uint64_t), PATIENCE));
    /* Or a checkpoint would follow at once. */
    rk_ring_head_of(&scene.vandal->routes->ring)->wanted_released = RK_FIRST_POSITION;
    pthread_mutex_unlock(&scene.cuda->lock);
    send_entries(&scene);
    WAIT_UNTIL(is_backed_up(&scene));
    memset(scene.vandal->handle.attachment->mapping + rk_client_mailbox_offset(), 1,
           sizeof(uint64_t));
    lose_gpu(scene.books, 0);
    check_ledger(&scene, ENTRIES, SALT);
    MUST(rk_sender_close(scene.vandal));
    MUST(rk_close(scene.books.runtime));
}

/* The engine's lock keeps the watcher thread from making the backup meanwhile. */
static void vandalise_before_backup(const struct scene *scene, vandalism_fn *vandalism,
                                    bool loses_gpu)
{
    pthread_mutex_lock(&scene->cuda->lock);
    send_entries(scene);
    WAIT_UNTIL(!rk_sender_drain(scene->vandal, 0));
    vandalise(scene, vandalism);
    if (loses_gpu)
        SIMULATOR(gpusim_arm_fault)(GPUSIM_ECC, 0);
    pthread_mutex_unlock(&scene->cuda->lock);
}

Test(backups, that_come_too_late_lead_to_a_checkpoint)
{
    struct scene scene = attach_vandal(true); /* other traffic would bring checkpoints too */
    /* The launch that follows an attach needs the engine's lock. */
    MUST(rk_send_tick(scene.vandal, 1, PATIENCE));
    MUST(rk_sender_drain(scene.vandal, PATIENCE));
    vandalise_before_backup(&scene, change_payload, false);
    await_checkpoint(&scene);
    lose_gpu(scene.books, 0);
    scene.steady = start_steady_client();
    check_ledger(&scene, ENTRIES, 0);
    finish(&scene, ENTRIES + 1);
}

static void lose_messages_for_good(vandalism_fn *vandalism)
{
    const struct scene scene = set_scene(false);
    vandalise_before_backup(&scene, vandalism, true);
    WAIT_UNTIL(damages_told);
    MUST_FAIL(try_entry(scene.vandal, 0, ENTRIES, PATIENCE), -EPROTO, "cut this handle off");
    finish(&scene, 0);
}

Test(backups, a_client_that_has_erased_messages_without_one_is_cut_off)
{
    lose_messages_for_good(erase_envelope);
}

Test(backups, a_client_that_has_changed_messages_without_one_is_cut_off)
{
    lose_messages_for_good(change_key);
}

Test(backups, zeros_do_not_pass_for_a_lack_of_seals)
{
    const struct scene scene = set_scene(false);
    while (scene.vandal->routes->tail != 0) /* positions below 0 would count as sealed anyway */
        MUST(try_entry(scene.vandal, 1, 0, PATIENCE));
    WAIT_UNTIL(is_backed_up(&scene));
    vandalise_before_backup(&scene, change_key_and_zero_seals, true);
    WAIT_UNTIL(damages_told);
    finish(&scene, -RK_FIRST_POSITION);
}

/* The client seems to be still sealing its records when the kernel exits. */
Test(backups, left_unfinished_by_a_kernels_exit_lead_to_a_checkpoint)
{
    require_both_backends();
    const rk_runtime_opts opts = { .residency = RK_EVENT_DRIVEN, .checkpoint_ns = 4 * PATIENCE };
    struct scene scene = { open_books(&opts, NULL) };
    rk_runtime *runtime = scene.books.runtime;
    MUST(rk_start(runtime));
    MUST(rk_sender_attach(RUNTIME, "ledger", RK_TYPE(entry), NULL, &scene.vandal, PATIENCE));
    const struct rk_route *route = scene.vandal->routes;
    MUST(rk_gpu_suspend(runtime, PATIENCE));
    const uint64_t unsealed = rk_ring_head_of(&route->ring)->sealed;
    send_entries(&scene);
    rk_ring_head_of(&route->ring)->sealed = unsealed;
    MUST(rk_gpu_resume(runtime));
    await_checkpoint(&scene);
    MUST(rk_sender_close(scene.vandal));
    MUST(rk_close(runtime));
}

/* It had outputs of the lost messages, so the replay cannot tell where its stream goes on. */
Test(backups, an_actor_with_a_reader_of_all_outputs_then_fails)
{
    const struct scene scene = set_scene(true);
    vandalise_before_backup(&scene, change_payload, true);
    MUST_EQUAL(await_child(scene.steady.pid), 1);
    (void)rk_sender_close(scene.vandal);
    MUST_FAIL(rk_close(scene.books.runtime), -EIO, "written over");
}
