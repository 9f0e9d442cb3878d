#include "snapshot/pipeline.h"

#include <errno.h>
#include <string.h>
#include <time.h>

#include "support/payload.h"

#define PATIENCE_NS INT64_C(30000000000)

enum { TTL = 30, LONGEST_BURST = 4 };
enum kind { PLAIN, DRESSED, TICK, PARAMS };

struct step {
    enum kind kind;
    uint64_t key;
    uint32_t length;
    entry message;
};

static int add_stage(struct pipeline *pipeline, uint32_t stage, uint32_t flags)
{
    static const char *const names[STAGES] = { "ledger", "fan", "last" };
    rk_actor_opts opts = { .size = sizeof opts, .name = names[stage] };
    rk_receiver_opts reading = { .size = sizeof reading, .capacity = 3 };
    rk_actor **actor = &pipeline->actors[stage];
    opts.backend = flags >> stage & 1 ? RK_BACKEND_SIMD : RK_BACKEND_AUTO;
    if (stage == 0) {
        opts.params = &(const terms){ 1 };
        opts.params_size = sizeof(terms);
        opts.shards = pipeline->stages == 1 ? 3 : 1;
        opts.keys = flags & ROOM_FOR_ALL_KEYS ? KEYS : 7;
        opts.on_error = RK_ERROR_IGNORE;
        opts.when_full = pipeline->seed & 2 ? RK_TABLE_REFUSE : RK_TABLE_EVICT;
        opts.key_ttl_ns = TTL;
        opts.tick_ns = RK_FOREVER;
        rk_sender_opts sending = {
            .size = sizeof sending, .flags = RK_COMPLETIONS, .capacity = 9, .name = "entries"
        };
        int status = rk_spawn(pipeline->runtime, "ledger", &opts, actor);
        status = status ? status : rk_sender_open(*actor, &sending, &pipeline->sender);
        return status ? status : rk_receiver_open(*actor, &reading, &pipeline->receivers[0]);
    }
    opts.shards = stage == 1 ? 3 : 1;
    opts.spread = RK_SPREAD_ORDERED;
    reading.replies_to = stage == 2 ? pipeline->sender : NULL;
    rk_connect_opts joining = { .size = sizeof joining, .capacity = 5 };
    int status = rk_spawn(pipeline->runtime, "relay", &opts, actor);
    status = status ? status : rk_connect(actor[-1], *actor, &joining);
    return status ? status : rk_receiver_open(*actor, &reading, &pipeline->receivers[stage]);
}

int pipeline_build(struct pipeline *pipeline, uint64_t seed, uint32_t flags)
{
    rk_runtime_opts opts = { .size = sizeof opts, .deadline_ns = PATIENCE_NS };
    *pipeline = (struct pipeline){ .seed = seed, .stages = seed % 2 ? 1 : STAGES };
    int status = rk_open(&ledger_module, &opts, &pipeline->runtime);
    for (uint32_t stage = 0; !status && stage < pipeline->stages; stage++)
        status = add_stage(pipeline, stage, flags);
    return status;
}

int pipeline_restore(struct pipeline *pipeline, const rk_snapshot *snapshot)
{
    rk_position position = { .size = sizeof position };
    size_t size;
    const void *note = rk_snapshot_note(snapshot, &size);
    int status = rk_restore(pipeline->runtime, snapshot);
    status = status ? status : rk_snapshot_sent(snapshot, pipeline->sender, &position);
    if (status || size != sizeof pipeline->digest)
        return status ? status : -EMSGSIZE;
    memcpy(&pipeline->digest, note, size);
    pipeline->sent = position.messages + position.controls;
    return 0;
}

int pipeline_save(struct pipeline *pipeline, const char *path)
{
    rk_snapshot *snapshot;
    int status = rk_snapshot_take(pipeline->runtime, &snapshot);
    if (!status)
        status = rk_snapshot_save(snapshot, path, &pipeline->digest, sizeof pipeline->digest);
    rk_snapshot_free(snapshot);
    return status;
}

static struct step step_at(uint64_t seed, uint64_t number)
{
    uint64_t random = seed << 32 ^ number, draw = random_below(&random, 20);
    struct step step = { .kind = draw < 12   ? PLAIN
                                 : draw < 17 ? DRESSED
                                 : draw < 19 ? TICK
                                             : PARAMS };
    step.key = random_below(&random, random_below(&random, 2) ? KEYS : 5);
    step.length = random_below(&random, 4) ? sizeof(entry) : sizeof(uint64_t);
    step.message.value = next_random(&random);
    step.message.extra = next_random(&random);
    return step;
}

static int send_burst(struct pipeline *pipeline, uint64_t end)
{
    uint64_t keys[LONGEST_BURST];
    uint32_t lengths[LONGEST_BURST];
    size_t room, count = 0;
    void *messages;
    int status = rk_reserve(pipeline->sender, LONGEST_BURST, &messages, &room, 0);
    for (; count < room && pipeline->sent + count < end; count++) {
        struct step step = step_at(pipeline->seed, pipeline->sent + count);
        if (step.kind != PLAIN)
            break;
        keys[count] = step.key;
        lengths[count] = step.length;
        ((entry *)messages)[count] = step.message;
    }
    status = status ? status : rk_commit(pipeline->sender, count, keys, lengths);
    pipeline->sent += status ? 0 : count;
    return status;
}

static int send_next(struct pipeline *pipeline, uint64_t end)
{
    struct step step = step_at(pipeline->seed, pipeline->sent);
    rk_sender *sender = pipeline->sender;
    int64_t time = (int64_t)pipeline->sent + 1;
    rk_send_opts opts = { sizeof opts, step.key, step.message.extra, time };
    if (step.kind == PLAIN && step.message.value % 3 == 0)
        return send_burst(pipeline, end);
    int status = step.kind == PLAIN     ? rk_send(sender, step.key, &step.message, step.length, 0)
                 : step.kind == DRESSED ? rk_send_with(sender, &opts, &step.message, step.length, 0)
                 : step.kind == TICK
                     ? rk_send_tick(sender, time, 0)
                     : rk_send_params(sender, &(terms){ step.message.value }, sizeof(terms), 0);
    pipeline->sent += !status;
    return status;
}

int pipeline_send(struct pipeline *pipeline, uint64_t end)
{
    int status = 0;
    while (!status && pipeline->sent < end)
        status = send_next(pipeline, end);
    return status == -EAGAIN ? 0 : status;
}

int pipeline_read(struct pipeline *pipeline, uint32_t stage, uint64_t most)
{
    for (; most; most--) {
        entry message = { 0 };
        rk_info info = { .size = sizeof info };
        int status = rk_recv(pipeline->receivers[stage], &message, sizeof message, &info, 0);
        pipeline->ended[stage] = status == -ENODATA;
        if (status && status != -ENOSPC && status != -ENOMSG)
            return status == -EAGAIN || status == -ENODATA ? 0 : status;

        /* Several shards keep only each key's order. */
        uint64_t *sum = &pipeline->digest.sums[stage][pipeline->stages == 1 ? info.key % KEYS : 0];
        const uint64_t facts[] = {
            message.value,       message.extra,       info.key, info.tag, info.length, info.flags,
            (uint64_t)info.time, (uint64_t)info.error
        };
        for (size_t at = 0; at < sizeof facts / sizeof *facts; at++) {
            *sum ^= facts[at];
            *sum = next_random(sum);
        }
        pipeline->digest.messages[stage] += !status;
    }
    return 0;
}

int pipeline_read_all(struct pipeline *pipeline)
{
    int status = 0;
    for (uint32_t stage = 0; !status && stage < pipeline->stages; stage++)
        status = pipeline_read(pipeline, stage, UINT64_MAX);
    return status;
}

static int read_for_a_moment(struct pipeline *pipeline, int64_t deadline)
{
    nanosleep(&(struct timespec){ .tv_nsec = 10000 }, NULL);
    return rk_now_ns() > deadline ? -ETIMEDOUT : pipeline_read_all(pipeline);
}

int pipeline_advance(struct pipeline *pipeline, uint64_t end)
{
    int64_t deadline = rk_now_ns() + PATIENCE_NS;
    int status = 0;
    while (!status && !(status = pipeline_send(pipeline, end)) && pipeline->sent < end)
        status = read_for_a_moment(pipeline, deadline);
    return status;
}

int pipeline_replay(struct pipeline *pipeline, const char *path, rk_replay_progress *given)
{
    int64_t deadline = rk_now_ns() + PATIENCE_NS;
    rk_replay_progress progress = { .size = sizeof progress };
    rk_replay *replay;
    int status = rk_replay_open(pipeline->sender, path, NULL, &replay);
    while (!status && (status = rk_replay_run(replay, 0)) == -EAGAIN)
        status = read_for_a_moment(pipeline, deadline);
    if (replay && !rk_get_replay_progress(replay, &progress))
        pipeline->sent += progress.sent;
    if (given)
        *given = progress;
    rk_replay_close(replay);
    return status;
}

int pipeline_finish(struct pipeline *pipeline, uint64_t end)
{
    int status = pipeline_advance(pipeline, end);
    int64_t deadline = rk_now_ns() + PATIENCE_NS;
    status = status ? status : rk_sender_close(pipeline->sender);
    pipeline->sender = NULL;
    for (uint32_t stage = 0; stage < pipeline->stages; stage++)
        while (!status && !pipeline->ended[stage])
            status = read_for_a_moment(pipeline, deadline);
    return status;
}
