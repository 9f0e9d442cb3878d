/* Between CPU threads one stamp serves a run of records, and envelopes that have not changed since
 * the last lap are not written. So these streams change their habits at random, lap after lap. */
#include <rk/actor.h>

#include "support/support.h"

enum deed { PASS, REKEY, SHORTEN, FILTER, FAIL, FORGET, DEEDS };

typedef struct {
    uint32_t index, deed;
    uint64_t count;
} errand;

enum { SHORT = offsetof(errand, count), KEYS = 6000, MESSAGES = 60000, LONGEST_BURST = 150 };

#define CARRY_OUT                 \
    if (in->deed == REKEY)        \
        rk_set_key(0, ~rk_key()); \
    if (in->deed == SHORTEN)      \
        rk_set_length(0, SHORT);  \
    return in->deed == FAIL ? -EDOM : in->deed != FILTER

RK_LANE_ACTOR(bare, rk_none, rk_none, errand, errand)
{
    *out = (errand){ in->index, in->deed, rk_length() };
    CARRY_OUT;
}

/* Its table is large enough for the worker to look rows up ahead of the handlers. */
RK_LANE_ACTOR(keyed, rk_none, uint64_t, errand, errand)
{
    *out = (errand){ in->index, in->deed, ++*state };
    if (in->deed == FORGET)
        rk_forget();
    CARRY_OUT;
}

RK_MODULE(run_module, bare, keyed);

struct stream {
    struct rig rig;
    bool keyed;
    uint64_t random, counts[KEYS];
    uint32_t sent, expected, seen;
    struct reply {
        uint64_t key, tag;
        uint32_t length;
        errand message;
    } replies[MESSAGES];
};

static bool one_in(struct stream *stream, uint64_t odds)
{
    return !random_below(&stream->random, odds);
}

static errand next_errand(struct stream *stream, uint64_t key, uint32_t length, uint64_t tag)
{
    uint32_t deed = one_in(stream, 100) ? (uint32_t)random_below(&stream->random, DEEDS) : PASS;
    errand made = { stream->sent++, deed, stream->keyed ? ++stream->counts[key] : length };
    if (deed == FORGET)
        stream->counts[key] = 0;
    if (deed != FILTER && deed != FAIL)
        stream->replies[stream->expected++] =
            (struct reply){ deed == REKEY ? ~key : key, tag, deed == SHORTEN ? SHORT : sizeof made,
                            made };
    return made;
}

static void send_burst(struct stream *stream)
{
    uint64_t keys[LONGEST_BURST];
    uint32_t lengths[LONGEST_BURST];
    bool has_keys = one_in(stream, stream->keyed ? 1 : 6), has_lengths = one_in(stream, 6);
    size_t count, most = 1 + random_below(&stream->random, LONGEST_BURST);
    void *room;
    if (rk_reserve(stream->rig.sender, RK_MIN(most, MESSAGES - stream->sent), &room, &count, 0))
        return;
    for (size_t at = 0; at < count; at++) {
        keys[at] = has_keys ? random_below(&stream->random, KEYS) : 0;
        lengths[at] = has_lengths && one_in(stream, 2) ? SHORT : sizeof(errand);
        ((errand *)room)[at] = next_errand(stream, keys[at], lengths[at], 0);
    }
    MUST(
        rk_commit(stream->rig.sender, count, has_keys ? keys : NULL, has_lengths ? lengths : NULL));
}

static void send_one(struct stream *stream)
{
    size_t count;
    void *room;
    if (rk_reserve(stream->rig.sender, 1, &room, &count, 0))
        return;
    MUST(rk_commit(stream->rig.sender, 0, NULL, NULL));
    uint64_t tag = one_in(stream, 2) ? stream->sent : 0;
    errand made = next_errand(stream, 0, sizeof made, tag);
    MUST(
        rk_send_with(stream->rig.sender, RK_OPTS(rk_send_opts, .tag = tag), &made, sizeof made, 0));
}

static void check(const struct stream *stream, uint32_t ahead, const rk_info *info,
                  const void *data)
{
    const struct reply *wanted = &stream->replies[stream->seen + ahead];
    if (stream->seen + ahead >= stream->expected || info->key != wanted->key ||
        info->tag != wanted->tag || info->length != wanted->length ||
        memcmp(data, &wanted->message, wanted->length) != 0)
        cr_assert_fail("reply %u is not that of message %u", stream->seen + ahead,
                       wanted->message.index);
}

static void receive_some(struct stream *stream, int64_t timeout_ns)
{
    rk_receiver *receiver = stream->rig.receiver;
    rk_info info = RK_INIT(rk_info);
    errand message;
    rk_burst burst;
    size_t most = 1 + random_below(&stream->random, LONGEST_BURST);
    bool singly = one_in(stream, 3);
    int status = singly ? rk_recv(receiver, &message, sizeof message, &info, timeout_ns)
                        : rk_peek(receiver, most, &burst, timeout_ns);
    if (status == -EAGAIN)
        return;
    MUST(status);
    if (singly) {
        check(stream, 0, &info, &message);
        stream->seen++;
        return;
    }
    for (uint32_t at = 0; at < burst.count; at++) {
        MUST(rk_peek_info(receiver, at, &info));
        check(stream, at, &info, (const errand *)burst.messages + at);
    }
    size_t taken = one_in(stream, 2) ? burst.count : random_below(&stream->random, burst.count + 1);
    MUST(rk_release(receiver, taken));
    stream->seen += (uint32_t)taken;
}

static void run_stream(bool is_keyed, uint64_t capacity, uint32_t messages)
{
    struct rig_opts opts = { .runtime.backend = RK_BACKEND_SIMD,
                             .actor = { .keys = KEYS, .on_error = RK_ERROR_IGNORE },
                             .sender.capacity = capacity,
                             .receiver.capacity = capacity };
    struct stream *stream = calloc(1, sizeof *stream);
    cr_assert(stream);
    stream->rig = open_rig(&run_module, is_keyed ? "keyed" : "bare", &opts);
    stream->keyed = is_keyed;
    stream->random = test_seed() + capacity;
    while (stream->sent < messages) {
        uint32_t before = stream->sent;
        (one_in(stream, 8) ? send_one : send_burst)(stream);
        if (one_in(stream, 2) || stream->sent == before)
            receive_some(stream,
                         stream->sent == before && stream->seen < stream->expected ? PATIENCE : 0);
    }
    while (stream->seen < stream->expected)
        receive_some(stream, PATIENCE);
    finish_rig(&stream->rig);
    free(stream);
}

Test(runs, keep_every_key_and_length_through_many_laps)
{
    run_stream(false, 7, MESSAGES / 30);
    run_stream(false, 100, MESSAGES / 3);
    run_stream(false, 511, MESSAGES);
}

Test(runs, reach_the_right_rows_of_a_large_table)
{
    run_stream(true, 511, MESSAGES);
}

enum { RUN = 40 };

static void commit_run(rk_sender *sender, uint32_t failing)
{
    size_t count;
    void *room;
    MUST(rk_reserve(sender, RUN, &room, &count, 0));
    MUST_EQUAL(count, RUN);
    for (uint32_t at = 0; at < RUN; at++)
        ((errand *)room)[at] = (errand){ at, at == failing ? FAIL : PASS, 0 };
    MUST(rk_commit(sender, RUN, NULL, NULL));
}

static void expect_indices(rk_receiver *receiver, uint32_t first, uint32_t end)
{
    for (errand message; first < end; first++) {
        receive(receiver, &message, sizeof message);
        MUST_EQUAL(message.index, first);
    }
}

Test(runs, go_on_after_a_restart_in_their_middle)
{
    struct rig_opts opts = { .runtime.backend = RK_BACKEND_SIMD,
                             .actor.on_error = RK_ERROR_RESTART };
    struct rig rig = open_rig(&run_module, "keyed", &opts);
    commit_run(rig.sender, RUN / 2);
    expect_indices(rig.receiver, 0, RUN / 2);
    expect_indices(rig.receiver, RUN / 2 + 1, RUN);
    MUST_FAIL(rk_drain(rig.actor, PATIENCE), -ENOMSG, "1 message failed");
    MUST_EQUAL(finish_rig(&rig).restarts, 1);
}

/* The receiver stands in the middle of one run, and the actor before another. */
Test(runs, pass_through_a_snapshot)
{
    struct rig_opts opts = { .runtime.backend = RK_BACKEND_SIMD };
    struct rig rig = open_rig(&run_module, "bare", &opts);
    rk_snapshot *snapshot;
    commit_run(rig.sender, RUN);
    MUST(rk_drain(rig.actor, PATIENCE));
    MUST(rk_pause(rig.actor));
    commit_run(rig.sender, RUN);
    expect_indices(rig.receiver, 0, RUN / 2);
    MUST(rk_snapshot_take(rig.runtime, &snapshot));

    opts.unstarted = true;
    struct rig restored = open_rig(&run_module, "bare", &opts);
    MUST(rk_restore(restored.runtime, snapshot));
    rk_snapshot_free(snapshot);
    MUST(rk_start(restored.runtime));
    struct rig *const rigs[] = { &rig, &restored };
    for (size_t at = 0; at < COUNT_OF(rigs); at++) {
        MUST(rk_resume(rigs[at]->actor));
        expect_indices(rigs[at]->receiver, RUN / 2, RUN);
        expect_indices(rigs[at]->receiver, 0, RUN);
        finish_rig(rigs[at]);
    }
}

enum { CLIENTS = 3, ROUNDS = 30, LONGEST_REQUESTS = 40 };

/* A client's requests count up, and every so often one leads to no output or a short one. */
static errand request(uint32_t client, uint32_t index)
{
    const uint32_t deed = index % 23 == 22 ? FILTER : index % 37 == 36 ? SHORTEN : PASS;
    return (errand){ client << 16 | index, deed, 0 };
}

static void send_requests(rk_sender *sender, uint32_t client, uint32_t first, uint32_t end)
{
    for (size_t count; first < end; first += (uint32_t)count) {
        void *room;
        MUST(rk_reserve(sender, end - first, &room, &count, PATIENCE));
        for (uint32_t at = 0; at < count; at++)
            ((errand *)room)[at] = request(client, first + at);
        MUST(rk_commit(sender, count, NULL, NULL));
    }
}

static void expect_replies(rk_receiver *receiver, bool completes, uint32_t first, uint32_t end)
{
    for (; first < end; first++) {
        const errand sent = request(0, first);
        rk_info info = RK_INIT(rk_info);
        errand got;
        if (sent.deed == FILTER && !completes)
            continue;
        const int status = rk_recv(receiver, &got, sizeof got, &info, PATIENCE);
        MUST_EQUAL(status, sent.deed == FILTER ? -ENOMSG : 0);
        MUST_EQUAL(info.flags, completes ? RK_COMPLETE : 0);
        if (status)
            continue;
        MUST_EQUAL(got.index, sent.index);
        MUST_EQUAL(info.length, sent.deed == SHORTEN ? SHORT : sizeof got);
    }
}

/* The first actor mixes its clients' requests in one ring. The second has a single receiver, of the
 * first client's replies, and so writes a batch in place if all of it is that client's. The other
 * clients differ from the first in their origin, and the last also in wanting completions. */
static void check_replies(bool completes)
{
    rk_runtime *runtime =
        open_runtime(&run_module, RK_OPTS(rk_runtime_opts, .backend = RK_BACKEND_SIMD));
    rk_actor *first = spawn_actor(runtime, "bare", RK_OPTS(rk_actor_opts, .name = "first"));
    rk_actor *second = spawn_actor(runtime, "bare", RK_OPTS(rk_actor_opts, .name = "second"));
    MUST(rk_connect(first, second, NULL));
    rk_sender *senders[CLIENTS];
    for (uint32_t client = 0; client < CLIENTS; client++) {
        const uint32_t flags = completes != (client == CLIENTS - 1) ? RK_COMPLETIONS : 0;
        senders[client] = open_sender(first, RK_OPTS(rk_sender_opts, .flags = flags));
    }
    rk_receiver *receiver =
        open_receiver(second, RK_OPTS(rk_receiver_opts, .replies_to = senders[0], .capacity = 127));
    MUST(rk_start(runtime));

    uint64_t random = test_seed();
    uint32_t sent[CLIENTS] = { 0 };
    for (int round = 0; round < ROUNDS; round++) {
        const uint32_t answered = sent[0], turns = round % 2 ? 2 * CLIENTS : 1;
        MUST(rk_pause(second));
        for (uint32_t turn = 0; turn < turns; turn++) {
            const uint32_t client = turn % CLIENTS, from = sent[client];
            sent[client] += 1 + (uint32_t)random_below(&random, LONGEST_REQUESTS);
            send_requests(senders[client], client, from, sent[client]);
            MUST(rk_drain(first, PATIENCE));
        }
        MUST(rk_resume(second));
        MUST(rk_drain(second, PATIENCE));
        expect_replies(receiver, completes, answered, sent[0]);
    }
    rk_burst burst;
    MUST_EQUAL(rk_peek(receiver, 1, &burst, 0), -EAGAIN);
    MUST(rk_close(runtime));
}

Test(runs, of_replies_keep_their_marks_and_hold_nothing_of_other_senders)
{
    check_replies(false);
    check_replies(true);
}
