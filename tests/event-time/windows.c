/* When a window's result comes, and what a window refuses. */
#include "support/support.h"

#include "messages.h"

extern const rk_module window_actors;

struct window_rig {
    struct rig rig; /* its actor is the first */
    rk_actor *out;
};

static struct window_rig build_window(const char *type, const rk_window_opts *opts)
{
    struct window_rig made = { { open_runtime(&window_actors, NULL) } };
    MUST(rk_spawn_window(made.rig.runtime, type, opts, &made.rig.actor, &made.out));
    made.rig.sender = open_sender(made.rig.actor, NULL);
    made.rig.receiver = open_receiver(made.out, NULL);
    return made;
}

static struct window_rig open_window(const char *type, const rk_window_opts *opts)
{
    struct window_rig made = build_window(type, opts);
    MUST(rk_start(made.rig.runtime));
    return made;
}

static void send_sample(rk_sender *sender, uint64_t key, int64_t time, int64_t value)
{
    MUST(rk_send_with(sender, RK_OPTS(rk_send_opts, .key = key, .time = time), &(sample){ value },
                      sizeof(sample), PATIENCE));
}

/* Nothing comes at the watermark before `due`, and at that comes the result. */
static void expect_total_at(const struct window_rig *window, int64_t due, total wanted)
{
    total got;
    MUST(rk_send_tick(window->rig.sender, due - 1, PATIENCE));
    drain_despite_failures(window->out);
    MUST_EQUAL(rk_recv(window->rig.receiver, &got, sizeof got, NULL, 0), -EAGAIN);
    MUST(rk_send_tick(window->rig.sender, due, PATIENCE));
    const rk_info info = receive(window->rig.receiver, &got, sizeof got);
    cr_assert_arr_eq(&got, &wanted, sizeof got);
    MUST_EQUAL(info.time, due - 1);
}

Test(windows, give_their_result_when_the_clock_reaches_their_end_and_free_their_rows)
{
    struct window_rig window =
        open_window("sliding", RK_OPTS(rk_window_opts, .size_ns = 100, .slide_ns = 50));
    send_sample(window.rig.sender, 7, 149, 1);
    send_sample(window.rig.sender, 7, 99, 10);
    expect_total_at(&window, 100, (total){ 7, 0, 100, 1, 10 });
    expect_total_at(&window, 150, (total){ 7, 50, 150, 2, 11 });
    expect_total_at(&window, 200, (total){ 7, 100, 200, 1, 1 });
    MUST(rk_drain(window.out, PATIENCE));
    MUST_EQUAL(actor_stats(window.out).keys, 0);
    MUST(rk_close(window.rig.runtime));
}

Test(windows, with_a_gap_are_joined_by_a_message_that_comes_out_of_order)
{
    struct window_rig window = open_window("session", RK_OPTS(rk_window_opts, .size_ns = 80));
    send_sample(window.rig.sender, 7, 300, 1);
    send_sample(window.rig.sender, 7, 221, 2);
    send_sample(window.rig.sender, 7, 141, 4); /* a whole gap before the next */
    send_sample(window.rig.sender, 7, 450, 8);
    send_sample(window.rig.sender, 7, 379, 16);
    expect_total_at(&window, 230, (total){ 7, 141, 221, 1, 4 });
    expect_total_at(&window, 530, (total){ 7, 221, 530, 4, 27 });
    MUST(rk_close(window.rig.runtime));
}

Test(windows, make_dead_letters_of_messages_that_are_late_or_have_no_usable_time)
{
    struct window_rig window = open_window("sliding", RK_OPTS(rk_window_opts, .size_ns = 100));
    const int64_t times[] = { 149, 0, INT64_MAX }, errors[] = { -ESTALE, -EINVAL, -ERANGE };
    MUST(rk_send_tick(window.rig.sender, 150, PATIENCE));
    for (size_t at = 0; at < COUNT_OF(times); at++)
        send_sample(window.rig.sender, 7, times[at], (int64_t)at);
    send_sample(window.rig.sender, 7, 150, 10);
    MUST_FAIL(rk_drain(window.out, PATIENCE), -ENOMSG, "3 messages failed");
    for (size_t at = 0; at < COUNT_OF(times); at++) {
        rk_dead_letter letter = RK_INIT(rk_dead_letter);
        sample payload;
        MUST(rk_take_dead_letter(window.rig.actor, &payload, sizeof payload, &letter));
        cr_assert(letter.key == 7 && letter.time == times[at] && payload.value == (int64_t)at);
        MUST_EQUAL(letter.error, errors[at]);
    }
    send_sample(window.rig.sender, 7, 149, 0);
    MUST_FAIL(rk_drain(window.out, PATIENCE), -ENOMSG, "came too late");
    expect_total_at(&window, 200, (total){ 7, 100, 200, 1, 10 });
    MUST(rk_close(window.rig.runtime));
}

Test(windows, are_restored_only_into_the_same_shape)
{
    const rk_window_opts shape = RK_INIT(rk_window_opts, .size_ns = 100, .slide_ns = 50);
    const rk_window_opts others[] = {
        RK_INIT(rk_window_opts, .size_ns = 50, .slide_ns = 50),
        RK_INIT(rk_window_opts, .size_ns = 100, .slide_ns = 100),
        RK_INIT(rk_window_opts, .size_ns = 100, .slide_ns = 50, .offset_ns = 1),
        RK_INIT(rk_window_opts, .size_ns = 100, .slide_ns = 50, .flags = RK_WINDOW_ALL_KEYS)
    };
    rk_snapshot *snapshot;
    struct window_rig window = open_window("sliding", &shape);
    send_sample(window.rig.sender, 7, 99, 10);
    MUST(rk_snapshot_take(window.rig.runtime, &snapshot));
    MUST(rk_close(window.rig.runtime));
    for (size_t at = 0; at < COUNT_OF(others); at++) {
        window = build_window("sliding", &others[at]);
        MUST_FAIL(rk_restore(window.rig.runtime, snapshot), -EINVAL, "its size_ns is 100");
        MUST(rk_close(window.rig.runtime));
    }
    window = build_window("sliding", &shape);
    MUST(rk_restore(window.rig.runtime, snapshot));
    MUST(rk_start(window.rig.runtime));
    expect_total_at(&window, 100, (total){ 7, 0, 100, 1, 10 });
    MUST(rk_close(window.rig.runtime));
    rk_snapshot_free(snapshot);
}

Test(windows, refuse_options_that_would_lose_messages)
{
    rk_runtime *runtime = open_runtime(&window_actors, NULL);
    rk_actor *in, *out;
#define SPAWN(type, ...) \
    rk_spawn_window(runtime, type, RK_OPTS(rk_window_opts, __VA_ARGS__), &in, &out)
    MUST_FAIL(SPAWN("relay", .size_ns = 10), -ENOENT, "relay_in");
    MUST_FAIL(SPAWN("sliding", .size_ns = 0), -EINVAL, "size_ns");
    MUST_FAIL(SPAWN("sliding", .size_ns = 10, .slide_ns = 11), -EINVAL, "slide_ns");
    MUST_FAIL(SPAWN("sliding", .size_ns = 10, .offset_ns = 10), -EINVAL, "offset_ns");
    MUST_FAIL(SPAWN("sliding", .size_ns = 9, .slide_ns = 2), -EINVAL, "5 windows");
    MUST_FAIL(SPAWN("rollup", .size_ns = 10, .slide_ns = 5), -EINVAL, "RK_SLIDING_WINDOW");
    MUST_FAIL(SPAWN("session", .size_ns = 10, .slide_ns = 5), -EINVAL, "gap");
    MUST_FAIL(SPAWN("sliding", .size_ns = 10,
                    .actor = RK_OPTS(rk_actor_opts, .when_full = RK_TABLE_EVICT)),
              -EINVAL, "eviction");
    spawn_actor(runtime, "relay", &(rk_actor_opts){ .name = "sliding-in" });
    MUST_FAIL(SPAWN("sliding", .size_ns = 10), -EEXIST, "sliding-in");
    MUST_FAIL(rk_find(runtime, "sliding", &out), -ENOENT, "no actor");
    MUST(rk_close(runtime));
}
