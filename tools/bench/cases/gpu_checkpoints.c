/* What failover adds to the traffic on the bus. These are rk's own counts and no timings, so the
 * simulated GPU gives them too. */
#include "cases/cases.h"
#include "gpu/contenders.h"
#include "gpu/device.h"
#include "harness/fail.h"

enum { WITH, WITHOUT };
enum { KEYS = 1000, KEYS_A_BURST = 250, MESSAGES = 200000, QUICK_MESSAGES = 10000 };

static void send_ones(void *context, uint64_t first, size_t count)
{
    const struct ends *ends = context;
    for (size_t lent; count; count -= lent, first += lent) {
        uint64_t keys[KEYS_A_BURST];
        void *room;
        check_rk(rk_reserve(ends->sender, count, &room, &lent, RK_FOREVER));
        for (size_t at = 0; at < lent; at++) {
            keys[at] = (first + at) % KEYS;
            ((uint64_t *)room)[at] = 1;
        }
        check_rk(rk_commit(ends->sender, lent, keys, NULL));
    }
}

static void receive_sums(void *context, uint64_t first, size_t count)
{
    const struct ends *ends = context;
    for (uint64_t number = first, sum; number < first + count; number++) {
        check_rk(rk_recv(ends->receiver, &sum, sizeof sum, NULL, RK_FOREVER));
        if (sum != number / KEYS + 1)
            fail_reply(number);
    }
}

static void play(int recovery, double *figures)
{
    rk_actor_stats stats = { sizeof stats };
    rk_recovery_stats saved = { sizeof saved };
    rk_actor *actor;
    struct rig rig = open_rig_with(
        &bench_actors, (rk_runtime_opts){ .backend = RK_BACKEND_CUDA, .recovery = recovery });
    struct ends ends = add_actor(&rig, "sum", NULL);
    struct flow flow = { send_ones, receive_sums, &ends, KEYS_A_BURST, KEYS };
    start_rig(&rig);
    run_flow(&flow, settings.quick ? QUICK_MESSAGES : MESSAGES);
    check_rk(rk_find(rig.runtime, "sum", &actor));
    check_rk(rk_drain(actor, RK_FOREVER));
    check_rk(rk_get_actor_stats(actor, &stats));
    check_rk(rk_get_recovery_stats(rig.runtime, &saved));
    figures[0] = (double)(stats.bytes_to_device + stats.bytes_from_device + saved.bytes_saved) /
                 (double)stats.block.messages_processed;
    close_rig(&rig);
}

void gpu_checkpoints_case(void)
{
    bool quick = settings.quick;
    open_device();
    settings.simulated = false;
    settings.quick = quick;
    hold_contest(&(struct contest){
        .name = "gpu-checkpoints",
        .title = "a keyed sum over 1,000 keys: bytes of records and checkpoints across the bus",
        .measures = { { "traffic", "B/message" } },
        .contenders = {
            [WITH] = { "with failover", play, RK_RECOVERY_FAILOVER },
            [WITHOUT] = { "without", play, RK_RECOVERY_STOP },
        },
        .targets = { { WITH, 0, PEER(WITHOUT), .most = 1.15 } },
    });
    close_device();
}
