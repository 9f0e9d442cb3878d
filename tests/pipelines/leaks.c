/* No byte of one message shows in another. */
#include "kit.h"

enum { RING = 3, BURST = 70 };

static const struct type {
    const char *name;
    size_t size, outputs;
    uint32_t port;
} types[] = { { "ported", MIDDLING_BYTES, 1, 1 }, { "narrow", NARROW_BYTES, 1 },
              { "twice", NARROW_BYTES, 2 },       { "middling", MIDDLING_BYTES, 1 },
              { "bulky", BULKY_BYTES, 1 },        { "narrow_team", NARROW_BYTES, 1 },
              { "bulky_team", BULKY_BYTES, 1 } };

#define EACH_TYPE(each) \
    for (const struct type *each = types; (each) < types + COUNT_OF(types); (each)++)

static void send_marks(rk_sender *sender, rk_send_opts opts, size_t length)
{
    uint8_t marks[BULKY_BYTES];
    memset(marks, MARK, sizeof marks);
    opts.size = sizeof opts;
    MUST(rk_send_with(sender, &opts, marks, length, PATIENCE));
}

/* A call's last output starts with `marked` marks. All else is zero. */
static void expect_marks(rk_receiver *receiver, const struct type *type, size_t marked)
{
    for (size_t left = type->outputs; left; left--) {
        uint8_t got[BULKY_BYTES];
        MUST_EQUAL(receive(receiver, got, sizeof got).length, type->size);
        for (size_t at = 0; at < type->size; at++)
            if (got[at] != (left == 1 && at < marked ? MARK : 0))
                cr_assert_fail("%s: byte %zu is %#x, after %zu marks", type->name, at, got[at],
                               marked);
    }
}

/* Whole messages have been in every slot before short ones come. */
static size_t length_of(const struct type *type, size_t n)
{
    return n % 9 < RING + 1 ? type->size : n * 7 % type->size;
}

static size_t length_in_run(const struct type *type, size_t n)
{
    return n % 16 == 11 ? n % type->size : type->size;
}

static struct rig open_bytes(const struct type *type, handling how, uint64_t capacity)
{
    return open_rig(&byte_actors, type->name,
                    &(struct rig_opts){ .actor = { PARAMS(how) },
                                        .sender = { .port = type->port, .capacity = capacity },
                                        .receiver.capacity = capacity * type->outputs });
}

Test(leaks, the_rest_of_a_short_message_is_zero)
{
    EACH_TYPE(type)
    {
        struct rig rig = open_bytes(type, COPY, RING);
        for (size_t n = 0; n < 18;
             n++) { /* extras may share the words of a lone message's payload */
            send_marks(rig.sender,
                       (rk_send_opts){ .tag = n % 2 * 77, .time = (int64_t)(n % 2 * 88) },
                       length_of(type, n));
            expect_marks(rig.receiver, type, length_of(type, n));
        }
        finish_rig(&rig);
    }
}

Test(leaks, the_rest_of_each_short_message_of_a_burst_is_zero)
{
    EACH_TYPE(type)
    {
        const size_t count = strstr(type->name, "team") ? 10 : BURST;
        struct rig rig = open_bytes(type, COPY, count);
        for (size_t round = 0; round < 3; round++) {
            MUST(rk_pause(rig.actor));
            for (size_t n = 0; n < count; n++)
                send_marks(rig.sender, (rk_send_opts){ 0 },
                           round < 2 ? type->size : length_of(type, n));
            MUST(rk_resume(rig.actor));
            for (size_t n = 0; n < count; n++)
                expect_marks(rig.receiver, type, round < 2 ? type->size : length_of(type, n));
        }
        finish_rig(&rig);
    }
}

/* Between threads one stamp serves a run of records, and the first of these is whole. */
static void commit_marks(rk_sender *sender, const struct type *type, bool by_key)
{
    for (size_t sent = 0, count; sent < BURST; sent += count) {
        uint64_t keys[BURST];
        uint32_t lengths[BURST];
        void *slots;
        MUST(rk_reserve(sender, BURST - sent, &slots, &count, PATIENCE));
        memset(slots, MARK, count * type->size);
        for (size_t n = 0; n < count; n++)
            keys[n] = lengths[n] = (uint32_t)length_in_run(type, sent + n);
        MUST(rk_commit(sender, count, keys, by_key ? NULL : lengths));
    }
}

Test(leaks, a_short_message_behind_whole_ones_of_a_commit_or_of_a_batch_is_padded)
{
    const handling trims = COPY_AND_TRIM, copies = COPY;
    const struct type *type = &types[1];
    for (int stages = 1; stages <= 2; stages++) {
        rk_runtime *runtime = open_runtime(&byte_actors, NULL);
        rk_actor *last = spawn_actor(runtime, type->name, ACTOR(PARAMS(copies)));
        rk_actor *first =
            stages == 1 ? last : spawn_actor(runtime, type->name, ACTOR(PARAMS(trims)));
        if (first != last)
            MUST(rk_connect(first, last, NULL));
        rk_sender *sender = open_sender(first, NULL);
        rk_receiver *receiver = open_receiver(last, NULL);
        MUST(rk_start(runtime));
        for (int round = 0; round < 10; round++) { /* batches start small, and grow */
            commit_marks(sender, type, first != last);
            for (size_t n = 0; n < BURST; n++)
                expect_marks(receiver, type, length_in_run(type, n));
        }
        MUST(rk_close(runtime));
    }
}

/* The first stage writes all of its output, and then shortens that to its key. `type` reads it. */
static void expect_trimmed(const char *trimmer, const rk_actor_opts *opts, const struct type *type)
{
    for (int readers = 1; readers <= 2; readers++) {
        rk_runtime *runtime = open_runtime(&byte_actors, NULL);
        rk_actor *first = spawn_actor(runtime, trimmer, opts);
        rk_actor *second = spawn_actor(runtime, type->name, NULL);
        MUST(rk_connect(first, second, EDGE(.capacity = RING)));
        if (readers > 1) /* which keeps the two from being fused */
            open_receiver(first, NULL);
        rk_sender *sender = open_sender(first, NULL);
        rk_receiver *receiver = open_receiver(second, NULL);
        MUST(rk_start(runtime));
        for (size_t n = 0; n < 9; n++) {
            send_marks(sender, (rk_send_opts){ .key = length_of(type, n) }, type->size);
            expect_marks(receiver, type, length_of(type, n));
        }
        MUST(rk_close(runtime));
    }
}

Test(leaks, the_next_stage_sees_nothing_beyond_an_outputs_length)
{
    const handling trims = COPY_AND_TRIM;
    EACH_TYPE(type)
    {
        if (type->outputs == 1 && !type->port)
            expect_trimmed(type->name, ACTOR(PARAMS(trims)), type);
    }
}

Test(leaks, any_thread_of_a_team_may_shorten_an_output)
{
    expect_trimmed("late_trim", NULL, &(struct type){ "narrow", NARROW_BYTES, 1 });
}

Test(leaks, what_a_handler_or_a_hook_leaves_unwritten_is_zero)
{
    EACH_TYPE(type)
    {
        struct rig rig = open_bytes(type, COPY_IF_MARKED, RING);
        const uint8_t unmarked = 1;
        for (size_t together = 1; together <= RING; together += RING - 1) {
            for (size_t n = 0; n < 3 * RING; n++) {
                for (size_t left = together; left; left--)
                    if (n % 3 < 2)
                        send_marks(rig.sender, (rk_send_opts){ 0 }, type->size);
                    else if (n == 2)
                        MUST(rk_send_tick(rig.sender, 1, PATIENCE));
                    else
                        MUST(rk_send(rig.sender, 0, &unmarked, sizeof unmarked, PATIENCE));
                for (size_t left = together; left; left--)
                    expect_marks(rig.receiver, type, n % 3 < 2 ? type->size : 0);
            }
        }
        finish_rig(&rig);
    }
}
