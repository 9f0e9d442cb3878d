/* A handler that faulted or hung the GPU may do the same to a CPU. So a child process meets every
 * waiting message first, on its own copy of the memory. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/pages.h"
#include "recovery/failover/failover.h"
#include "recovery/failover/isolation.h"

/* Shared with the child: the move that it is about to make. */
struct rk_poison_probe {
    uint64_t attempts;
    bool survived, has_message;
    int error; /* see struct rk_isolation */
    size_t recovering;
    uint64_t moves;
    struct rk_dead_record letter; /* its payload follows */
};

void rk_poison_probe_note(const struct rk_takeover *takeover,
                          const struct rk_recovering_shard *recovering, uint32_t input)
{
    struct rk_poison_probe *note = takeover->probe;
    const struct rk_shard *shard = recovering->shard;
    struct rk_input *chosen = &shard->inputs[input];
    const struct rk_ring_view *ring = &chosen->ring;
    const rk_envelope *front = rk_ring_front(chosen);
    note->recovering = (size_t)(recovering - takeover->shards);
    note->moves = recovering->moves;
    note->has_message = shard->view.attached && !shard->view.sweep && front &&
                        !(front->mark & RK_MARK_KIND) && front->length <= ring->stride;
    if (note->has_message) {
        rk_dead_record_fill(&note->letter, *front, chosen->port, -EFAULT,
                            *rk_extra_at(ring, RK_EXTRA_TAG, chosen->next),
                            *rk_extra_at(ring, RK_EXTRA_TIME, chosen->next));
        rk_copy_message(&note->letter + 1, rk_payload(ring, chosen->next), front->length);
    }
    rk_store_relaxed(&note->attempts, note->attempts + 1); /* only compared */
}

/* The last part gets past readers that are full: the kernel's last choices may be missing. */
static _Noreturn void act_as_child(const struct rk_takeover *takeover,
                                   const struct rk_isolation *isolation)
{
    /* Nothing can be done here about a failure, and none makes the result wrong. */
    for (int number = 1; number < NSIG; number++)
        (void)signal(number, SIG_DFL);
    (void)setpgid(0, 0); /* a Ctrl-C is not meant for it */
    (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
    (void)prctl(PR_SET_DUMPABLE, 0);
    rk_isolation_enter(isolation);

    rk_replay_logs(takeover, 1);
    rk_replay_freely(takeover);
    do {
        for (size_t at = 0; at < takeover->ring_count; at++) {
            const struct rk_shadow_ring *shadow = &takeover->rings[at];
            if (!shadow->consumer || shadow->consumer->moves == shadow->consumer->most_moves)
                *shadow->ring.host.consumed = rk_ring_index(&shadow->ring);
        }
    } while (rk_replay_freely(takeover));
    rk_store_relaxed(&takeover->probe->survived, true); /* nothing else is read then */
    _exit(0);
}

/* The program may reap children itself, so the result never rests on the exit status. */
static void describe_death(int how, char *outcome, size_t capacity)
{
    if (WIFSIGNALED(how))
        snprintf(outcome, capacity, "crashes its handler with signal %d", WTERMSIG(how));
    else
        snprintf(outcome, capacity, "crashes its handler");
}

static void await_child(const struct rk_takeover *takeover, const struct rk_poison_probe *note,
                        const struct rk_isolation *isolation, pid_t child, char *outcome,
                        size_t capacity)
{
    const int64_t limit_ns = takeover->runtime->setup.opts.deadline_ns, began = rk_now_ns();
    struct rk_patience patience = rk_patience_of(limit_ns);
    uint64_t attempts = 0;
    int how = 0;
    while (!waitpid(child, &how, WNOHANG)) {
        int64_t nap_ns = (rk_now_ns() - began) / 8;
        if (rk_isolation_serve(isolation, RK_MIN(RK_MAX(nap_ns, 50 * RK_US), 10 * RK_MS)) ||
            attempts != rk_load_relaxed(&note->attempts))
            patience = rk_patience_of(limit_ns);
        attempts = rk_load_relaxed(&note->attempts);
        if (rk_patience_check(patience)) {
            snprintf(outcome, capacity, "keeps its handler running for more than %.3g s",
                     (double)limit_ns / RK_SECOND);
            (void)kill(child, SIGKILL); /* it is ours, and not reaped yet */
            while (waitpid(child, &how, 0) < 0 && errno == EINTR)
                ;
            return;
        }
    }
    describe_death(how, outcome, capacity);
}

static void condemn(struct rk_recovering_shard *recovering, const struct rk_poison_probe *note,
                    const char *outcome)
{
    size_t bytes = sizeof note->letter + note->letter.length;
    recovering->most_moves = note->moves;
    free(recovering->poison);
    recovering->poison = note->has_message ? malloc(bytes) : NULL;
    if (recovering->poison)
        memcpy(recovering->poison, &note->letter, bytes);
    if (note->has_message)
        snprintf(recovering->cause, sizeof recovering->cause,
                 "the message with key %llu and tag %llu, of %u bytes on port %u, is poison: it %s",
                 (unsigned long long)note->letter.key, (unsigned long long)note->letter.tag,
                 note->letter.length, note->letter.port, outcome);
    else
        snprintf(recovering->cause, sizeof recovering->cause,
                 "a tick, an expiry, an attach or the end of the stream is poison: it %s", outcome);
}

static int run_child(struct rk_takeover *takeover, struct rk_poison_probe *note,
                     const struct rk_isolation *isolation, char *outcome, size_t capacity)
{
    pid_t child = fork();
    if (child < 0)
        return rk_fail_errno("cannot fork");
    if (child == 0) {
        takeover->probe = note;
        act_as_child(takeover, isolation);
    }
    await_child(takeover, note, isolation, child, outcome, capacity);
    return 0;
}

/* 1 if it found another poisoned move. Each lowers its shard's `most_moves`, so the search ends. */
static int probe_once(struct rk_takeover *takeover, struct rk_poison_probe *note)
{
    char outcome[96];
    *note = (struct rk_poison_probe){ 0 };
    struct rk_isolation isolation;
    int status = rk_isolation_open(&isolation, &note->error);
    if (!status)
        status = run_child(takeover, note, &isolation, outcome, sizeof outcome);
    rk_isolation_close(&isolation);
    if (status || note->survived)
        return status;
    if ((errno = note->error))
        return rk_fail_errno("the child process cannot copy the program's shared memory");
    if (!note->attempts)
        return rk_fail(-ECHILD, "the child process did not start");
    condemn(&takeover->shards[note->recovering], note, outcome);
    return 1;
}

static int bequeath(const struct rk_takeover *takeover, bool inherited)
{
    int status = 0;
    for (size_t at = 0; !status && at < takeover->shard_count; at++) {
        const struct rk_shard *shard = takeover->shards[at].shard;
        status = rk_pages_bequeath(shard->memory.host, shard->memory.bytes, inherited);
        if (!status)
            status = rk_pages_bequeath(shard->report.host, shard->report.bytes, inherited);
    }
    for (size_t at = 0; !status && at < takeover->ring_count; at++) {
        const struct rk_memory *memory = &takeover->rings[at].ring.shared;
        status = rk_pages_bequeath(memory->host, memory->bytes, inherited);
    }
    return status;
}

static int find_poison(struct rk_takeover *takeover, bool *found)
{
    size_t bytes = 0;
    for (size_t at = 0; at < takeover->shard_count; at++) {
        const struct rk_shard *shard = takeover->shards[at].shard;
        for (uint32_t input = 0; input < shard->view.input_count; input++)
            bytes = RK_MAX(bytes, shard->inputs[input].ring.stride);
    }
    bytes += sizeof(struct rk_poison_probe);
    void *note = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (note == MAP_FAILED)
        return rk_fail_errno("cannot map %zu bytes", bytes);
    int status = bequeath(takeover, true);
    while (status >= 0 && (status = probe_once(takeover, note)) > 0)
        *found = true;
    (void)bequeath(takeover, false); /* a later child would only get more than it needs */
    rk_pages_unmap(note, bytes);
    return status;
}

bool rk_probe_for_poison(struct rk_takeover *takeover)
{
    bool found = false;
    if (!find_poison(takeover, &found))
        return found;
    for (size_t at = 0; at < takeover->shard_count; at++) {
        struct rk_recovering_shard *recovering = &takeover->shards[at];
        recovering->most_moves = 0;
        if (!rk_recovering_view(recovering)->ended && !*recovering->cause)
            snprintf(
                recovering->cause, sizeof recovering->cause,
                "its messages may be poison, and could not be tried in a child process: %.200s",
                rk_last_error());
    }
    return false;
}
