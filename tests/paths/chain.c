#include "chain.h"

struct chain *open_chain(struct chain_opts opts)
{
    static struct chain chain;
    require_gpu();
    chain = (struct chain){ .opts = opts, .runtime = open_runtime(&path_actors, opts.runtime) };
    for (uint32_t at = 0; at < opts.length; at++) {
        number place = { at };
        rk_actor_opts actor = { PARAMS(place), .on_error = RK_ERROR_IGNORE };
        if (opts.has_small_table && at == opts.small) {
            actor.keys = 1;
            actor.when_full = opts.when_full;
        }
        chain.stages[at].actor =
            spawn_actor(chain.runtime, at % 2 ? "plain_stage" : "keyed_stage", &actor);
        if (at)
            MUST(rk_connect(chain.stages[at - 1].actor, chain.stages[at].actor,
                            EDGE(.capacity = opts.capacity)));
    }
    chain.sender = open_sender(chain.stages[0].actor,
                               SENDER(.flags = opts.sender_flags, .capacity = opts.capacity));
    chain.receiver = open_receiver(
        chain.stages[opts.length - 1].actor,
        RECEIVER(.capacity = opts.capacity,
                 .replies_to = opts.sender_flags & RK_COMPLETIONS ? chain.sender : NULL));
    MUST(rk_start(chain.runtime));
    return &chain;
}

/* NULL if the table turns the key away. */
static uint64_t *state_of(struct chain *chain, uint32_t at, uint64_t key)
{
    struct stage *stage = &chain->stages[at];
    for (size_t row = 0; row < stage->key_count; row++)
        if (stage->keys[row] == key)
            return &stage->states[row];
    if (chain->opts.has_small_table && at == chain->opts.small && stage->key_count) {
        if (chain->opts.when_full != RK_TABLE_EVICT)
            return NULL;
        stage->key_count = 0;
    }
    cr_assert_lt(stage->key_count, MOST_KEYS);
    stage->keys[stage->key_count] = key;
    stage->states[stage->key_count] = 0;
    return &stage->states[stage->key_count++];
}

static void model_stage(struct chain *chain, uint32_t at, struct answer *answer)
{
    struct stage *stage = &chain->stages[at];
    const uint32_t deed = answer->parcel.at == at ? answer->parcel.deed : PASS;
    uint64_t hash = answer->parcel.hash;
    if (at % 2 == 0) {
        uint64_t *state = state_of(chain, at, answer->info.key);
        if (!state) {
            const bool refuses = chain->opts.when_full == RK_TABLE_REFUSE;
            *(refuses ? &stage->failed : &stage->dropped) += 1;
            answer->status = refuses ? -ENOSPC : -ENOMSG;
            return;
        }
        hash = *state = *state * FOLD_FACTOR + hash;
    }
    answer->parcel.hash =
        (hash + answer->info.key + (uint64_t)answer->info.time) * FOLD_FACTOR + at;
    answer->info.key += deed == CHANGE_KEY ? KEY_CHANGE : 0;
    answer->info.error = deed == FAIL ? -EDOM : 0;
    answer->status = deed == FAIL || deed == FILTER ? -ENOMSG : 0;
    *(deed == FAIL ? &stage->failed : &stage->processed) += 1;
}

static struct answer model_from(struct chain *chain, uint32_t first, struct answer answer)
{
    for (uint32_t at = first; at < chain->opts.length && !answer.status; at++)
        model_stage(chain, at, &answer);
    return answer;
}

static parcel predict(struct chain *chain, rk_info info, enum deed deed, uint32_t at)
{
    const bool completes = chain->opts.sender_flags & RK_COMPLETIONS;
    const parcel sent = { ++chain->sent, deed, at };
    info.flags = completes ? RK_COMPLETE : 0;
    const struct answer answer = model_from(chain, 0, (struct answer){ 0, info, sent });
    cr_assert_lt(chain->predicted - chain->received, MOST_AWAITED);
    if (answer.status != -ENOMSG || completes)
        chain->awaited[chain->predicted++ % MOST_AWAITED] = answer;
    return sent;
}

void send_parcel(struct chain *chain, uint64_t key, enum deed deed, uint32_t at)
{
    const rk_send_opts opts = { .size = sizeof opts,
                                .key = key,
                                .tag = chain->sent % 3 ? ~chain->sent : 0,
                                .time =
                                    chain->sent % 5 < 2 ? INT64_MAX - (int64_t)chain->sent : 0 };
    const parcel sent =
        predict(chain, (rk_info){ .key = key, .tag = opts.tag, .time = opts.time }, deed, at);
    MUST(rk_send_with(chain->sender, &opts, &sent, sizeof sent, PATIENCE));
}

void send_burst_of_parcels(struct chain *chain, size_t count, uint64_t keys)
{
    for (size_t lent; count; count -= lent) {
        uint64_t their_keys[MOST_AWAITED];
        void *room;
        MUST(rk_reserve(chain->sender, count, &room, &lent, PATIENCE));
        for (size_t at = 0; at < lent; at++) {
            const uint64_t key = chain->sent % keys;
            ((parcel *)room)[at] = predict(chain, (rk_info){ .key = key }, PASS, 0);
            their_keys[at] = key;
        }
        MUST(rk_commit(chain->sender, lent, their_keys, NULL));
    }
}

static struct answer receive_answer(struct chain *chain)
{
    struct answer got = { .info.size = sizeof got.info };
    got.status = rk_recv(chain->receiver, &got.parcel, sizeof got.parcel, &got.info, PATIENCE);
    return got;
}

static void compare(const struct answer *got, const struct answer *wanted)
{
    MUST_EQUAL(got->status, wanted->status);
    MUST_EQUAL(got->info.key, wanted->info.key);
    MUST_EQUAL(got->info.tag, wanted->info.tag);
    MUST_EQUAL(got->info.time, wanted->info.time);
    MUST_EQUAL(got->info.flags, wanted->info.flags);
    if (got->status == -ENOMSG)
        MUST_EQUAL(got->info.error, wanted->info.error);
    if (got->status)
        return;
    MUST_EQUAL(got->info.length, sizeof got->parcel);
    MUST_EQUAL(got->parcel.hash, wanted->parcel.hash);
    MUST_EQUAL(got->parcel.deed, wanted->parcel.deed);
    MUST_EQUAL(got->parcel.at, wanted->parcel.at);
}

void expect_answers(struct chain *chain)
{
    while (chain->received < chain->predicted) {
        const struct answer got = receive_answer(chain);
        compare(&got, &chain->awaited[chain->received++ % MOST_AWAITED]);
    }
}

static void drain(struct chain *chain)
{
    MUST(rk_drain(chain->stages[chain->opts.length - 1].actor, PATIENCE));
}

void pass_alone(struct chain *chain, uint64_t key, enum deed deed, uint32_t at)
{
    send_parcel(chain, key, deed, at);
    if (chain->received == chain->predicted)
        drain(chain);
    expect_answers(chain);
}

static void expect_tick_outputs(struct chain *chain, uint32_t stage, int64_t time)
{
    const struct stage *ticked = &chain->stages[stage];
    bool has_come[MOST_KEYS] = { 0 };
    for (size_t left = ticked->key_count; left; left--) {
        const struct answer got = receive_answer(chain);
        size_t row = 0;
        while (row < ticked->key_count && ticked->keys[row] != got.info.key)
            row++;
        cr_assert(row < ticked->key_count && !has_come[row], "status %d, key %llu", got.status,
                  (unsigned long long)got.info.key);
        has_come[row] = true;
        const struct answer wanted =
            model_from(chain, stage + 1,
                       (struct answer){ .info = { .key = got.info.key, .time = time },
                                        .parcel.hash = ticked->states[row] });
        compare(&got, &wanted);
    }
}

void pass_tick(struct chain *chain, rk_sender *sender, uint32_t stage)
{
    const int64_t time = (int64_t)chain->sent + 1;
    MUST(rk_send_tick(sender, time, PATIENCE));
    for (; stage < chain->opts.length; stage++)
        expect_tick_outputs(chain, stage, time);
}

static bool passes_fast(struct chain *chain, uint64_t key)
{
    const uint32_t length = chain->opts.length;
    uint64_t before[LONGEST_CHAIN];
    bool is_fast = true;
    drain(chain);
    for (uint32_t at = 0; at < length; at++)
        before[at] = actor_stats(chain->stages[at].actor).messages_fast;
    pass_alone(chain, key, PASS, 0);
    drain(chain);
    MUST_EQUAL(blocks_of(chain->runtime), length > MOST_IN_A_BLOCK ? 2 : 1);
    for (uint32_t at = 0; at < length; at++)
        is_fast &= actor_stats(chain->stages[at].actor).messages_fast == before[at] + 1;
    return is_fast;
}

/* The lanes of one poll read at different moments. So now and then it sees a parcel's index and not
 * yet its inline record, and that parcel goes the way of a burst. */
void expect_fused(struct chain *chain, uint64_t key)
{
    for (int tries = 1; !passes_fast(chain, key); tries++)
        cr_assert_lt(tries, 3, "parcel %llu was not fast at every stage",
                     (unsigned long long)chain->sent);
}

void close_chain(struct chain *chain)
{
    expect_answers(chain);
    for (uint32_t at = 0; at < chain->opts.length; at++) {
        const struct stage *stage = &chain->stages[at];
        expect_counts(stage->actor, stage->processed, stage->dropped, stage->failed);
        MUST_EQUAL(actor_stats(stage->actor).keys, stage->key_count);
    }
    MUST(rk_sender_close(chain->sender));
    expect_end(chain->receiver);
    MUST(rk_close(chain->runtime));
}
