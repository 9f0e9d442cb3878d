#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "cases/cases.h"
#include "harness/contest.h"
#include "harness/fail.h"
#include "harness/rig.h"

enum { HUGE_PAGES, SMALL_PAGES, COPY };
enum { PAUSE, WHOLE };
enum { ROW_BYTES = 24, KEYS_A_BURST = 256, QUICK_BYTES = 20 << 20, TABLE_BYTES = 1 << 30 };

struct taker {
    rk_runtime *runtime;
    uint64_t keys;
    sem_t begins;
    int64_t took_ns; /* 0 until it is done */
};

static size_t table_bytes(void)
{
    return settings.quick ? QUICK_BYTES : TABLE_BYTES;
}

static void *take_snapshot(void *context)
{
    struct taker *taker = context;
    rk_snapshot *snapshot;
    rk_snapshot_actor_info actor = { .size = sizeof actor };
    if (sem_wait(&taker->begins))
        fail("cannot wait for the table to fill");
    const int64_t began = rk_now_ns();
    check_rk(rk_snapshot_take(taker->runtime, &snapshot));
    __atomic_store_n(&taker->took_ns, rk_now_ns() - began, __ATOMIC_RELAXED); /* only a flag */
    check_rk(rk_snapshot_actor(snapshot, 0, &actor));
    if (actor.keys != taker->keys)
        fail("the snapshot lacks keys");
    rk_snapshot_free(snapshot);
    return NULL;
}

/* Adds 0 to each key's sum. */
static void fill_table(const struct ends *ends, uint64_t count)
{
    for (uint64_t first = 0, keys[KEYS_A_BURST]; first < count;) {
        void *room;
        size_t lent;
        check_rk(rk_reserve(ends->sender,
                            count - first < KEYS_A_BURST ? count - first : KEYS_A_BURST, &room,
                            &lent, RK_FOREVER));
        memset(room, 0, lent * sizeof(uint64_t));
        for (size_t at = 0; at < lent; at++)
            keys[at] = first++;
        check_rk(rk_commit(ends->sender, lent, keys, NULL));
        for (rk_burst burst; lent; lent -= burst.count) {
            check_rk(rk_peek(ends->receiver, lent, &burst, RK_FOREVER));
            check_rk(rk_release(ends->receiver, burst.count));
        }
    }
}

/* Each message adds 1 to another key, anywhere in the table, so most of them write to a page that
 * the snapshot still shares. */
static int64_t longest_trip(const struct ends *ends, const struct taker *taker)
{
    const uint64_t prime = 1000003;
    int64_t longest = 0;
    for (uint64_t trip = 0; !__atomic_load_n(&taker->took_ns, __ATOMIC_RELAXED); trip++) {
        uint64_t sum = 1;
        const int64_t began = rk_now_ns();
        check_rk(rk_send(ends->sender, trip * prime % taker->keys, &sum, sizeof sum, RK_FOREVER));
        check_rk(rk_recv(ends->receiver, &sum, sizeof sum, NULL, RK_FOREVER));
        const int64_t took = rk_now_ns() - began;
        longest = took > longest ? took : longest;
        if (sum != trip / taker->keys + 1)
            fail_reply(trip);
    }
    return longest;
}

static void play(int variant, double *figures)
{
    if (prctl(PR_SET_THP_DISABLE, (long)(variant == SMALL_PAGES), 0L, 0L, 0L))
        add_note("huge pages could not be turned off");
    struct rig rig = open_rig(&bench_actors, 1);
    struct taker taker = { rig.runtime, table_bytes() / ROW_BYTES };
    const struct ends ends = add_actor(&rig, "sum", RK_OPTS(rk_actor_opts, .keys = taker.keys));
    pthread_t thread; /* it starts before this one is pinned, and so is not */
    if (sem_init(&taker.begins, 0, 0) || pthread_create(&thread, NULL, take_snapshot, &taker))
        fail("cannot start a thread");
    start_rig(&rig);
    fill_table(&ends, taker.keys);
    if (sem_post(&taker.begins))
        fail("cannot wake a thread");
    figures[PAUSE] = (double)longest_trip(&ends, &taker) / 1e6;
    if (pthread_join(thread, NULL))
        fail("cannot join a thread");
    figures[WHOLE] = (double)taker.took_ns / 1e6;
    close_rig(&rig);
    (void)prctl(PR_SET_THP_DISABLE, 0L, 0L, 0L, 0L); /* it was noted above if this fails */
}

static void play_copy(int variant, double *figures)
{
    char *from = allocate(table_bytes()), *to = allocate(table_bytes());
    from[table_bytes() - 1] = (char)variant;
    const int64_t began = rk_now_ns();
    memcpy(to, from, table_bytes());
    __asm__ volatile("" : : "r"(to) : "memory"); /* or the compiler would leave the copy out */
    figures[PAUSE] = figures[WHOLE] = (double)(rk_now_ns() - began) / 1e6;
    if (to[table_bytes() - 1] != variant)
        fail("the copy differs");
    free(from);
    free(to);
}

void snapshot_pause_case(void)
{
    hold_contest(&(struct contest){
        .name = "snapshot-pause",
        .title = "the longest round trip while a snapshot is taken of a table of 1 GiB",
        .rounds = 3,
        .measures = { [PAUSE] = { "longest trip", "ms" }, [WHOLE] = { "whole copy", "ms" } },
        .contenders = {
            [HUGE_PAGES] = { "rk", play, HUGE_PAGES },
            [SMALL_PAGES] = { "rk, without huge pages", play, SMALL_PAGES },
            [COPY] = { "memcpy, into resident memory", play_copy, COPY },
        },
        .targets = { { HUGE_PAGES, PAUSE, .most = 50 },
                     { SMALL_PAGES, PAUSE, .most = 50 },
                     { HUGE_PAGES, PAUSE, PEER(COPY) } },
    });
}
