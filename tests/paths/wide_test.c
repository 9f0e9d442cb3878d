/* A lone message or reply of 33 to 256 bytes travels in the doorbell too, in words of its own. */
#include "paths.h"

TestSuite(wide, .init = require_gpu);

/* Around a word, the narrow record's limits, and a warp's worth of words. Long and short take
 * turns, so that the words that one leaves behind lie beyond the end of the next. */
static const size_t lengths[] = { 256, 0,   255, 1,   253, 32,  131, 33, 130,
                                  34,  129, 35,  128, 48,  127, 49,  33, 31 };

enum { HAS_TAG = 1, HAS_TIME = 2, HAS_DEADLINE = 4, EXTRA_SETS = 8 };

static rk_send_opts labels_of(uint64_t n)
{
    const uint64_t set = (n + test_seed()) % EXTRA_SETS;
    return (rk_send_opts){ .size = sizeof(rk_send_opts),
                           .key = ~n * 7,
                           .tag = set & HAS_TAG ? ~n : 0,
                           .time = set & HAS_TIME ? INT64_MAX - (int64_t)n : 0,
                           .max_age_ns = set & HAS_DEADLINE ? 100 * PATIENCE : 0 };
}

static void expect_reply(const struct rig *rig, const rk_send_opts *labels, const void *reply,
                         size_t length)
{
    crate got = { 0 };
    const rk_info info = receive(rig->receiver, &got, sizeof got);
    MUST_EQUAL(info.length, length);
    MUST_EQUAL(info.key, labels->key);
    MUST_EQUAL(info.tag, labels->tag);
    MUST_EQUAL(info.time, labels->time);
    cr_assert(!memcmp(&got, reply, length), "a reply of %zu bytes is wrong", length);
}

static void exchange(const struct rig *rig, const rk_send_opts *labels, const void *request,
                     size_t length, const void *reply, size_t reply_length)
{
    MUST(rk_send_with(rig->sender, labels, request, length, PATIENCE));
    expect_reply(rig, labels, reply, reply_length);
}

/* The rig's actor is the second, if there is one. */
static struct rig open_pair(const char *first, const char *second)
{
    struct rig rig = { .runtime = open_runtime(&path_actors, UNDISTURBED) };
    rig.actor = spawn_actor(rig.runtime, first, NULL);
    rig.sender = open_sender(rig.actor, NULL);
    if (second) {
        rk_actor *from = rig.actor;
        rig.actor = spawn_actor(rig.runtime, second, NULL);
        MUST(rk_connect(from, rig.actor, NULL));
    }
    rig.receiver = open_receiver(rig.actor, NULL);
    MUST(rk_start(rig.runtime));
    return rig;
}

typedef void exchange_fn(const struct rig *rig, uint64_t n, size_t length);

static void check_lengths(struct rig rig, size_t size, exchange_fn *try_length)
{
    enum { MESSAGES = 2 * COUNT_OF(lengths) };
    for (uint64_t n = 0; n < MESSAGES; n++) {
        const size_t length = lengths[n % COUNT_OF(lengths)];
        try_length(&rig, n, length < size ? length : size);
    }
    finish_rig(&rig);
}

static void try_mirror(const struct rig *rig, uint64_t n, size_t length)
{
    const rk_send_opts labels = labels_of(n);
    crate request, reply;
    fill_payload(&request, length, n);
    for (size_t at = 0; at < length; at++)
        reply.bytes[at] = request.bytes[length - 1 - at];
    exchange(rig, &labels, &request, length, &reply, length);
}

static void try_two_mirrors(const struct rig *rig, uint64_t n, size_t length)
{
    const rk_send_opts labels = labels_of(n);
    crate request;
    fill_payload(&request, length, n);
    exchange(rig, &labels, &request, length, &request, length);
}

static crate unfolded(uint64_t key)
{
    crate result;
    for (size_t at = 0; at < MOST_WIDE; at++)
        result.bytes[at] = (uint8_t)(key + at);
    return result;
}

static number digest_of(const crate *bytes, size_t length)
{
    folded state = { .hash = length };
    for (size_t at = 0; at < length; at++)
        fold_in(&state, bytes->bytes[at]);
    return (number){ state.hash };
}

static void try_unfold(const struct rig *rig, uint64_t n, size_t length)
{
    const rk_send_opts labels = labels_of(n);
    const crate reply = unfolded(labels.key);
    exchange(rig, &labels, &(number){ length }, sizeof(number), &reply, length);
}

static void try_digest(const struct rig *rig, uint64_t n, size_t length)
{
    const rk_send_opts labels = labels_of(n);
    crate request;
    fill_payload(&request, length, n);
    const number reply = digest_of(&request, length);
    exchange(rig, &labels, &request, length, &reply, sizeof reply);
}

static void try_unfold_and_digest(const struct rig *rig, uint64_t n, size_t length)
{
    const rk_send_opts labels = labels_of(n);
    const crate between = unfolded(labels.key);
    const number reply = digest_of(&between, length);
    exchange(rig, &labels, &(number){ length }, sizeof(number), &reply, sizeof reply);
}

Test(wide, a_type_of_33_bytes)
{
    check_lengths(open_pair("least_mirror", NULL), LEAST_WIDE, try_mirror);
}

Test(wide, a_type_of_131_bytes)
{
    check_lengths(open_pair("odd_mirror", NULL), ODD_WIDE, try_mirror);
}

Test(wide, a_type_of_256_bytes_in_a_team)
{
    check_lengths(open_pair("team_mirror", NULL), MOST_WIDE, try_mirror);
}

Test(wide, a_narrow_message_with_a_wide_reply)
{
    check_lengths(open_pair("unfold", NULL), MOST_WIDE, try_unfold);
}

Test(wide, a_wide_message_with_a_narrow_reply)
{
    check_lengths(open_pair("digest", NULL), MOST_WIDE, try_digest);
}

Test(wide, a_hop_between_blocks)
{
    check_lengths(open_pair("odd_mirror", "odd_mirror"), ODD_WIDE, try_two_mirrors);
}

Test(wide, the_inside_of_a_fused_chain)
{
    const struct rig rig = open_pair("unfold", "digest");
    try_unfold_and_digest(&rig, 0, MOST_WIDE);
    MUST_EQUAL(blocks_of(rig.runtime), 1);
    check_lengths(rig, MOST_WIDE, try_unfold_and_digest);
}

/* The doorbell holds only the newest reply, so a late reader finds the others in the ring. */
Test(wide, replies_that_are_read_late)
{
    struct rig rig = open_pair("unfold", NULL);
    for (uint64_t n = 0; n < COUNT_OF(lengths); n++) {
        send_labelled(rig.sender, labels_of(n), lengths[n]);
        MUST(rk_drain(rig.actor, PATIENCE));
    }
    for (uint64_t n = 0; n < COUNT_OF(lengths); n++) {
        const rk_send_opts labels = labels_of(n);
        const crate reply = unfolded(labels.key);
        expect_reply(&rig, &labels, &reply, lengths[n]);
    }
    expect_all_fast(rig.actor, COUNT_OF(lengths));
    finish_rig(&rig);
}
