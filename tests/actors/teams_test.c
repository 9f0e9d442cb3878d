/* Each team construct against a scalar reference, at sizes around a warp, a strip and a block. */
#include "support/script.h"
#include "teams.h"

extern const rk_module team_module;

static const int32_t counts[] = { 0, 1, 33, 64, 65, 256, 257, MOST_VALUES };
static const int32_t factor = -3;
static struct script script;

static void expect_series(series *out, int32_t count)
{
    out->count = count;
    script_expect(&script, 0, out, sizeof(int32_t) * (1 + (size_t)count));
}

static void check(const char *type, void (*reference)(const series *), const rk_actor_opts *opts)
{
    uint64_t random = test_seed();
    for (size_t at = 0; at < COUNT_OF(counts); at++) {
        series in = { counts[at] };
        for (size_t index = 0; index < COUNT_OF(in.values); index++)
            in.values[index] = (int32_t)random_below(&random, 20001) - 10000;
        script_send(&script, 0, &in, sizeof in);
        reference(&in);
    }
    struct rig rig =
        open_rig(&team_module, type, opts ? &(struct rig_opts){ .actor = *opts } : NULL);
    script_play(&script, &rig, (struct pace){ 0 });
    MUST_EQUAL(finish_rig(&rig).block.messages_processed, COUNT_OF(counts));
}

static void affine(const series *in)
{
    series out;
    for (int32_t at = 0; at < in->count; at++)
        out.values[at] = in->values[at] * factor + at;
    expect_series(&out, in->count);
}

Test(teams, a_parallel_loop_runs_each_index)
{
    check("affine", affine, &(rk_actor_opts){ .params = &factor, .params_size = sizeof factor });
}

static void summarise(const series *in)
{
    static uint32_t calls;
    summary out = { SUM_START, 0, INT32_MAX, INT32_MIN, 0, ++calls };
    for (int32_t at = 0; at < in->count; at++) {
        int32_t value = in->values[at];
        out.sum += value;
        out.half_sum += 0.5 * value; /* exact, so the order does not matter */
        out.least = value < out.least ? value : out.least;
        out.greatest = value > out.greatest ? value : out.greatest;
    }
    out.least_float = out.least < 0 ? (float)out.least : 0;
    script_expect(&script, 0, &out, sizeof out);
}

Test(teams, reductions_keep_their_starting_value_and_a_once_block_runs_once)
{
    check("summarise", summarise, NULL);
}

static void sift(const series *in)
{
    for (int32_t at = 0; at < in->count; at++)
        if (in->values[at] % 4 == 0)
            script_expect(&script, (uint64_t)at, &in->values[at], sizeof *in->values);
    for (int32_t at = 0; at < in->count; at++)
        if (in->values[at] % 16 == 1)
            script_expect(&script, 0, &at, 2);
}

Test(teams, loops_emit_in_index_order)
{
    check("sift", sift, NULL);
}

Test(teams, a_loop_may_emit_the_most_outputs_but_not_one_more)
{
    struct rig rig =
        open_rig(&team_module, "sift", &(struct rig_opts){ .actor.on_error = RK_ERROR_IGNORE });
    script_send(&script, 0, &(series){ MOST_EMITTED + 1 }, sizeof(series));
    script_send(&script, 0, &(series){ MOST_EMITTED }, sizeof(series));
    sift(&(series){ MOST_EMITTED });
    script_play(&script, &rig, (struct pace){ 0 });
    rk_actor_stats stats = finish_rig(&rig);
    MUST_EQUAL(stats.messages_failed, 1);
    MUST_EQUAL(stats.block.last_error, EOVERFLOW);
}

static void smooth(const series *in)
{
    series out;
    for (int32_t at = 0; at < in->count; at++) {
        const int32_t *next = in->values + at;
        out.values[at] = next[0] - 2 * next[1] + 3 * next[2] - 4 * next[3] + 5 * next[4];
    }
    expect_series(&out, in->count);
}

Test(teams, strips_cover_each_index)
{
    check("smooth", smooth, NULL);
}

static void scan(const series *in)
{
    series out;
    for (int32_t at = 0, sum = 0; at < in->count; at++)
        out.values[at] = sum += in->values[at];
    expect_series(&out, in->count);
}

Test(teams, scratch_carries_values_from_one_loop_to_the_next)
{
    check("scan", scan, NULL);
}

static void reverse(const series *in)
{
    series out;
    for (int32_t at = 0; at < in->count; at++)
        out.values[at] = in->values[in->count - 1 - at];
    expect_series(&out, in->count);
}

Test(teams, more_scratch_than_a_block_has_is_for_workers_only)
{
    if (backend_under_test() == RK_BACKEND_CUDA) {
        rk_runtime *runtime = open_runtime(&team_module, NULL);
        rk_actor *actor;
        MUST_FAIL(rk_spawn(runtime, "vast_reverse", NULL, &actor), -E2BIG, "lower .scratch");
        MUST(rk_close(runtime));
    }
    check("vast_reverse", reverse, &(rk_actor_opts){ .backend = RK_BACKEND_SIMD });
}
