#include "engine/cpu/check/outer_locals.h"

#include <stdio.h>

#include "device/cpu/checks.h"

enum { MOST_CONSTRUCTS = 64 };

struct construct {
    const char *file;
    int line;
    uint32_t ordinal; /* among all that the call comes to */
};

struct search {
    struct rk_loop_probe probe;
    struct rk_sandbox *sandbox;
    unsigned char *recording;
    bool tries_last;
    uint32_t entered, chosen, count;
    struct construct constructs[MOST_CONSTRUCTS];
};

static size_t envelope_bytes(const struct rk_sandbox *sandbox)
{
    return sandbox->type->traits.max_outputs * sizeof *sandbox->outputs;
}

size_t rk_recording_bytes(const struct rk_sandbox *sandbox)
{
    size_t bytes = envelope_bytes(sandbox);
    for (int area = 0; area < RK_AREA_IN; area++)
        bytes += sandbox->areas[area].lead + sandbox->areas[area].size;
    return bytes;
}

static void transfer_part(unsigned char **recording, void *memory, size_t bytes, bool records)
{
    memcpy(records ? *recording : memory, records ? memory : *recording, bytes);
    *recording += bytes;
}

static void transfer(const struct search *search, bool records)
{
    const struct rk_guarded *areas = search->sandbox->areas;
    unsigned char *next = search->recording;
    transfer_part(&next, search->sandbox->outputs, envelope_bytes(search->sandbox), records);
    for (const struct rk_guarded *area = areas; area < areas + RK_AREA_IN; area++)
        if (area->data)
            transfer_part(&next, area->data - area->lead, area->lead + area->size, records);
}

static bool list(struct rk_loop_probe *probe, const char *file, int line)
{
    struct search *search = (struct search *)probe;
    uint32_t at = 0;
    while (at < search->count &&
           (search->constructs[at].line != line || search->constructs[at].file != file))
        at++;
    search->entered++;
    if (at < search->count ? search->tries_last : at < MOST_CONSTRUCTS) {
        search->constructs[at] = (struct construct){ file, line, search->entered };
        search->count = RK_MAX(search->count, at + 1);
    }
    return true;
}

static bool count(struct rk_loop_probe *probe, const char *file RK_UNUSED, int line RK_UNUSED)
{
    ((struct search *)probe)->entered++;
    return true;
}

static void record(struct rk_loop_probe *probe, struct rk_call_requests requests)
{
    const struct search *search = (struct search *)probe;
    if (search->entered != search->chosen)
        return;
    transfer(search, true);
    probe->recorded = requests;
}

static bool replace(struct rk_loop_probe *probe, const char *file RK_UNUSED, int line RK_UNUSED)
{
    struct search *search = (struct search *)probe;
    if (++search->entered != search->chosen)
        return true;
    transfer(search, false);
    return false;
}

bool rk_check_outer_locals(struct rk_sandbox *sandbox, const struct rk_invocation *invocation,
                           bool tries_last, void *recording)
{
    struct search search = { .probe = { .enter = list, .leave = record },
                             .sandbox = sandbox,
                             .recording = recording,
                             .tries_last = tries_last };
    struct rk_call call = *invocation->call;
    struct rk_invocation probed = *invocation;
    call.probe = &search.probe;
    probed.call = &call;
    if (!rk_sandbox_rerun(sandbox, &probed, 0))
        return false;

    for (const struct construct *construct = search.constructs;
         construct < search.constructs + search.count; construct++) {
        search.chosen = construct->ordinal;
        search.entered = 0;
        search.probe.enter = count;
        if (!rk_sandbox_rerun(sandbox, &probed, 0))
            return false;
        const uint32_t expected = rk_sandbox_digest(sandbox, &probed);

        search.entered = 0;
        search.probe.enter = replace;
        if (rk_sandbox_rerun(sandbox, &probed, 0) &&
            rk_sandbox_digest(sandbox, &probed) == expected)
            continue;
        const char *slash = strrchr(construct->file, '/');
        snprintf(
            sandbox->mistake, sizeof sandbox->mistake,
            "assigns an outer local in the loop or RK_ONCE at %.48s:%d, and each GPU thread has "
            "its own copy; use RK_FOR_SUM, _MIN or _MAX, or rk_scratch()",
            slash ? slash + 1 : construct->file, construct->line);
        return false;
    }
    return true;
}
