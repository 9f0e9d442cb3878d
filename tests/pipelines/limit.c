/* Where a state table stops growing. It takes a gigabyte, so only SIMD workers are tried. */
#include <rk/actor.h>
#include <sys/resource.h>
#include <unistd.h>

#include "support/support.h"

enum { STATE_BYTES = 32 << 20 };

typedef struct hoard {
    uint64_t count;
    char unused[STATE_BYTES - sizeof(uint64_t)];
} hoard;

RK_LANE_ACTOR(count, rk_none, hoard, rk_none, uint64_t)
{
    *out = ++state->count;
    return 1;
}

RK_MODULE(hoarders, count);

static int ask(const struct rig *rig, uint64_t key, uint64_t *answer)
{
    MUST(rk_send(rig->sender, key, "", 1, PATIENCE));
    return rk_recv(rig->receiver, answer, sizeof *answer, NULL, PATIENCE);
}

/* Sends new keys until one is refused, and returns how many the table has kept. */
static uint64_t fill(const struct rig *rig)
{
    uint64_t keys = 0, answer;
    int status;
    while (!(status = ask(rig, keys, &answer)))
        cr_assert_lt(keys++, RK_GROWN_STATE_BYTES / STATE_BYTES);
    MUST_EQUAL(status, -ENOSPC);
    for (uint64_t key = 0; key < keys; key++) {
        MUST(ask(rig, key, &answer));
        MUST_EQUAL(answer, 2);
    }
    return keys;
}

Test(limit, is_the_stated_one)
{
    struct rig rig = open_rig(&hoarders, "count", NULL);
    MUST_EQUAL(fill(&rig), RK_GROWN_STATE_BYTES / (STATE_BYTES + 16));
    MUST(rk_close(rig.runtime));
}

Test(limit, is_lower_without_memory_and_an_event_says_so)
{
    skip_under_qemu("ignores a limit on address space");
    struct rig rig = open_rig(&hoarders, "count", NULL);
    struct rlimit usual;
    char pages[32];
    FILE *sizes = fopen("/proc/self/statm", "re");
    cr_assert(sizes && fgets(pages, sizeof pages, sizes) && !fclose(sizes));
    MUST(getrlimit(RLIMIT_AS, &usual));
    const rlim_t most = strtoull(pages, NULL, 10) * (rlim_t)getpagesize() + (rlim_t)7 * STATE_BYTES;
    MUST(setrlimit(RLIMIT_AS, &(struct rlimit){ most, usual.rlim_max }));
    cr_assert_leq(fill(&rig), 4);
    MUST(setrlimit(RLIMIT_AS, &usual));

    rk_event event = { .size = sizeof event };
    do
        MUST(rk_get_event(rig.runtime, event.number, &event));
    while (event.kind != RK_EVENT_LOSS);
    cr_assert(strstr(event.text, "cannot grow beyond"), "%s", event.text);
    MUST(rk_close(rig.runtime));
}
