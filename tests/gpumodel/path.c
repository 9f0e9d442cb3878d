#include "path.h"

#include "fail.h"
#include "spaces.h"

enum { WATCHED = 512, STAMPS = 1 << 18 };

static uint32_t trip = 1; /* A path or a stamp of another trip counts as none. */

/* The words of host memory that were read last. A kernel that waits reads its doorbell. */
static struct watched {
    const uint32_t *word;
    uint32_t value;
    bool was_sent;
} watched[WATCHED];
static size_t watched_count;
static bool is_following;

static struct stamp {
    const uint32_t *word;
    struct path path;
} stamps[STAMPS];
static size_t stamp_count;

static struct warp *replier;
static struct aftermath *after_reply;

void path_before_send(void)
{
    for (struct watched *one = watched; one < watched + WATCHED && one->word; one++) {
        if (space_of((uintptr_t)one->word) != HOST) /* It was freed between two launches. */
            one->word = &trip;
        one->value = *one->word;
    }
    is_following = true;
}

void path_after_send(void)
{
    for (struct watched *one = watched; one < watched + WATCHED && one->word; one++)
        one->was_sent = one->value != *one->word;
    trip++;
    stamp_count = 0;
}

struct path path_of_reply(struct warp *warp, struct aftermath *aftermath)
{
    replier = warp;
    after_reply = aftermath;
    return warp && warp->path.trip == trip ? warp->path : (struct path){ 0 };
}

void path_stop(void)
{
    for (size_t at = 0; at < WATCHED; at++)
        watched[at] = (struct watched){ 0 };
    watched_count = 0;
    is_following = false;
    replier = NULL;
    trip++;
}

void path_forget_warps(void)
{
    replier = NULL;
}

void path_count_instruction(struct warp *warp)
{
    warp->path.instructions++;
    if (warp == replier)
        after_reply->instructions++;
}

void path_count_fence(struct warp *warp, bool is_system)
{
    warp->path.fences++;
    if (warp == replier)
        after_reply->system_fences += is_system;
}

void path_read_host(struct warp *warp, const uint32_t *word)
{
    if (!is_following)
        return;
    const struct watched *one = watched;
    while (one < watched + WATCHED && one->word && one->word != word)
        one++;
    if (one == watched + WATCHED || !one->word) {
        watched[watched_count++ % WATCHED] = (struct watched){ word };
    } else if (one->was_sent) {
        if (warp == replier) {
            after_reply->has_polled = true;
            replier = NULL;
        }
        path_join(warp,
                  &(struct path){ trip, .block = warp->block->number, .began = warp->result.at });
    }
}

static struct stamp *stamp_of(const uint32_t *word)
{
    size_t at = (uintptr_t)word * UINT64_C(0x9e3779b97f4a7c15) >> 40;
    while (stamps[at % STAMPS].path.trip == trip && stamps[at % STAMPS].word != word)
        at++;
    return &stamps[at % STAMPS];
}

void path_read(struct warp *warp, const uint32_t *word)
{
    if (is_following && warp->path.trip != trip)
        path_join(warp, &stamp_of(word)->path);
}

void path_write(const struct warp *warp, const uint32_t *word)
{
    if (warp->path.trip != trip)
        return;
    struct stamp *stamp = stamp_of(word);
    stamp_count += stamp->path.trip != trip;
    if (stamp_count > STAMPS / 2)
        fail("one message has changed too many words to follow");
    *stamp = (struct stamp){ word, warp->path };
}

void path_hand_on(const struct warp *warp, struct path *path)
{
    if (warp->path.trip == trip)
        *path = warp->path;
}

void path_join(struct warp *warp, const struct path *path)
{
    if (path->trip != trip || warp->path.trip == trip)
        return;
    warp->path = *path;
    warp->path.crossings += path->block != warp->block->number;
    warp->path.block = warp->block->number;
}
