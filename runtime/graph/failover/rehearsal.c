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
#include "graph/failover/failover.h"

/* Shared with the child: the move that it is about to make. */
struct rk_rehearsal {
    uint64_t attempts;
    bool survived, has_message;
    size_t player;
    uint64_t moves;
    struct rk_letter letter; /* its payload follows */
};

void rk_rehearsal_note(const struct rk_takeover *takeover, const struct rk_player *player,
                       uint32_t input)
{
    struct rk_rehearsal *note = takeover->rehearsal;
    const struct rk_node *node = player->member->node;
    struct rk_input *chosen = &node->inputs[input];
    const struct rk_ring_view *ring = &chosen->ring;
    const rk_envelope *front = rk_ring_front(chosen);
    note->player = (size_t)(player - takeover->players);
    note->moves = player->moves;
    note->has_message =
        node->shard.attached && !node->shard.sweep && front && !(front->mark & RK_MARK_KIND);
    if (note->has_message) {
        rk_letter_fill(&note->letter, *front, chosen->port, -EFAULT,
                       *rk_extra_at(ring, RK_EXTRA_TAG, chosen->next),
                       *rk_extra_at(ring, RK_EXTRA_TIME, chosen->next));
        rk_copy_message(&note->letter + 1, rk_payload(ring, chosen->next), front->length);
    }
    rk_store_relaxed(&note->attempts, note->attempts + 1); /* only compared */
}

/* The last part gets past readers that are full: the kernel's last choices may be missing. */
static _Noreturn void act_as_child(const struct rk_takeover *takeover)
{
    /* Nothing can be done here about a failure, and none makes the verdict wrong. */
    for (int number = 1; number < NSIG; number++)
        (void)signal(number, SIG_DFL);
    (void)setpgid(0, 0); /* a Ctrl-C is not meant for it */
    (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
    (void)prctl(PR_SET_DUMPABLE, 0);

    rk_replay_scripts(takeover, 1);
    rk_replay_freely(takeover);
    do {
        for (size_t at = 0; at < takeover->draft_count; at++) {
            const struct rk_draft *draft = &takeover->drafts[at];
            if (!draft->consumer || draft->consumer->moves == draft->consumer->most_moves)
                *draft->ring.host.consumed = rk_ring_index(&draft->ring);
        }
    } while (rk_replay_freely(takeover));
    rk_store_relaxed(&takeover->rehearsal->survived, true); /* nothing else is read then */
    _exit(0);
}

/* The program may reap children itself, so the verdict is never taken from the exit status. */
static void describe_death(int how, char *fate, size_t capacity)
{
    if (WIFSIGNALED(how))
        snprintf(fate, capacity, "crashes its handler with signal %d", WTERMSIG(how));
    else
        snprintf(fate, capacity, "crashes its handler");
}

static void await_child(const struct rk_takeover *takeover, const struct rk_rehearsal *note,
                        pid_t child, char *fate, size_t capacity)
{
    const int64_t limit_ns = takeover->runtime->setup.opts.deadline_ns, began = rk_now_ns();
    uint64_t attempts = 0;
    int how = 0;
    for (int64_t moved_at = began, now; !waitpid(child, &how, WNOHANG);) {
        now = rk_now_ns();
        if (attempts != rk_load_relaxed(&note->attempts))
            moved_at = now;
        attempts = rk_load_relaxed(&note->attempts);
        if (now - moved_at >= limit_ns) {
            snprintf(fate, capacity, "keeps its handler running for more than %.3g s",
                     (double)limit_ns / RK_SECOND);
            (void)kill(child, SIGKILL); /* it is ours, and not reaped yet */
            while (waitpid(child, &how, 0) < 0 && errno == EINTR)
                ;
            return;
        }
        rk_nap(RK_MIN(RK_MAX((now - began) / 8, 50 * RK_US), 10 * RK_MS));
    }
    describe_death(how, fate, capacity);
}

static void condemn(struct rk_player *player, const struct rk_rehearsal *note, const char *fate)
{
    size_t bytes = sizeof note->letter + note->letter.length;
    player->most_moves = note->moves;
    free(player->poison);
    player->poison = note->has_message ? malloc(bytes) : NULL;
    if (player->poison)
        memcpy(player->poison, &note->letter, bytes);
    if (note->has_message)
        snprintf(player->cause, sizeof player->cause,
                 "the message with key %llu and tag %llu, of %u bytes on port %u, is poison: it %s",
                 (unsigned long long)note->letter.key, (unsigned long long)note->letter.tag,
                 note->letter.length, note->letter.port, fate);
    else
        snprintf(player->cause, sizeof player->cause,
                 "a tick, an expiry, an attach or the end of the stream is poison: it %s", fate);
}

/* 1 if it found another poisoned move. Each leaves its player fewer, so the search ends. */
static int rehearse_once(struct rk_takeover *takeover, struct rk_rehearsal *note)
{
    char fate[96];
    *note = (struct rk_rehearsal){ 0 };
    pid_t child = fork();
    if (child < 0)
        return rk_fail_errno("cannot fork");
    if (child == 0) {
        takeover->rehearsal = note;
        act_as_child(takeover);
    }
    await_child(takeover, note, child, fate, sizeof fate);
    if (note->survived)
        return 0;
    if (!note->attempts)
        return rk_fail(-ECHILD, "the child process did not start");
    condemn(&takeover->players[note->player], note, fate);
    return 1;
}

static int bequeath(const struct rk_takeover *takeover, bool inherited)
{
    int status = 0;
    for (size_t at = 0; !status && at < takeover->player_count; at++) {
        const struct rk_member *member = takeover->players[at].member;
        status = rk_pages_bequeath(member->memory.host, member->memory.bytes, inherited);
        if (!status)
            status = rk_pages_bequeath(member->report.host, member->report.bytes, inherited);
    }
    for (size_t at = 0; !status && at < takeover->draft_count; at++) {
        const struct rk_memory *memory = &takeover->drafts[at].ring.shared;
        status = rk_pages_bequeath(memory->host, memory->bytes, inherited);
    }
    return status;
}

static int find_poison(struct rk_takeover *takeover, bool *found)
{
    size_t bytes = 0;
    for (size_t at = 0; at < takeover->draft_count; at++)
        bytes = RK_MAX(bytes, takeover->drafts[at].ring.shape.stride);
    bytes += sizeof(struct rk_rehearsal);
    void *note = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (note == MAP_FAILED)
        return rk_fail_errno("cannot map %zu bytes", bytes);
    int status = bequeath(takeover, true);
    while (status >= 0 && (status = rehearse_once(takeover, note)) > 0)
        *found = true;
    (void)bequeath(takeover, false); /* a later child would only get more than it needs */
    rk_pages_unmap(note, bytes);
    return status;
}

bool rk_rehearse(struct rk_takeover *takeover)
{
    bool found = false;
    if (!find_poison(takeover, &found))
        return found;
    for (size_t at = 0; at < takeover->player_count; at++) {
        struct rk_player *player = &takeover->players[at];
        player->most_moves = 0;
        if (!player->member->node->shard.ended && !*player->cause)
            snprintf(
                player->cause, sizeof player->cause,
                "its messages may be poison, and could not be tried in a child process: %.200s",
                rk_last_error());
    }
    return false;
}
