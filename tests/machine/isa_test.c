/* Choosing the instruction set at run time. */
#include <math.h>

#include "isa.h"
#include "support/script.h"

extern const rk_module isa_module;

static const char *const names[] = { "sse2", "avx2", "avx512", "neon" }; /* the best comes last */

static bool cpu_has(const char *isa)
{
#if defined(__x86_64__)
    return !strcmp(isa, "sse2") || (!strcmp(isa, "avx2") && __builtin_cpu_supports("avx2")) ||
           (!strcmp(isa, "avx512") && __builtin_cpu_supports("avx512vl"));
#else
    return !strcmp(isa, "neon");
#endif
}

static struct rig open_on(const char *isa, const char *type)
{
    setenv("RK_ISA", isa, 1);
    struct rig rig = open_rig(&isa_module, type, &(struct rig_opts){ .unstarted = true });
    rk_runtime_stats stats = runtime_stats(rig.runtime);
    cr_assert_str_eq(stats.isa, isa);
    return rig;
}

static void use_simd(void)
{
    setenv("RK_BACKEND", "simd", 1);
    unsetenv("RK_ISA");
}

TestSuite(isa, .init = use_simd);

#define EACH_ISA(isa)                                                          \
    for (const char *const *isa = names; isa < names + COUNT_OF(names); isa++) \
        if (cpu_has(*isa))

Test(isa, each_gives_the_same_integers)
{
    EACH_ISA(isa)
    {
        struct script script = { 0 };
        uint64_t random = test_seed();
        int32_t sum = 0;
        wave in, out;
        for (int at = 0; at < WAVE_SAMPLES; at++)
            sum += in.samples[at] = (int32_t)random_below(&random, 1 << 16) - (1 << 15);
        for (int at = 0; at < WAVE_SAMPLES; at++)
            out.samples[at] = in.samples[at] * WAVE_SAMPLES - sum;
        script_send(&script, 0, &in, sizeof in);
        script_expect(&script, 0, &out, sizeof out);
        struct rig rig = open_on(*isa, "centre");
        script_play_as_one_batch(&script, &rig);
        finish_rig(&rig);
    }
}

Test(isa, each_gives_the_same_floats_to_within_rounding)
{
    EACH_ISA(isa)
    {
        struct rig rig = open_on(*isa, "logistic");
        for (int step = -100; step <= 100; step++)
            MUST(rk_send(rig.sender, 0, &(float){ (float)step / 8 }, sizeof(float), 0));
        MUST(rk_start(rig.runtime));
        for (int step = -100; step <= 100; step++) {
            double wanted = 1 / (1 + exp(-step / 8.0));
            float got;
            receive(rig.receiver, &got, sizeof got);
            cr_assert_float_eq(got, wanted, wanted * 1e-6, "%s at step %d", *isa, step);
        }
        finish_rig(&rig);
    }
}

/* SSE2 has no fused multiply-add, which shows in the last bit. */
Test(isa, the_chosen_one_is_what_runs)
{
#if !defined(__x86_64__) || defined(__FMA__)
    cr_skip_test("every instruction set of this build fuses");
#endif
    const terms given = { 1 + 0x1p-13f, 1 - 0x1p-13f, -1 };
    EACH_ISA(isa)
    {
        struct rig rig = open_on(*isa, "multiply_add");
        float got;
        MUST(rk_start(rig.runtime));
        MUST(rk_send(rig.sender, 0, &given, sizeof given, PATIENCE));
        receive(rig.receiver, &got, sizeof got);
        cr_assert_eq(got, strcmp(*isa, "sse2") ? -0x1p-26f : 0, "%s gave %a", *isa, got);
        finish_rig(&rig);
    }
}

Test(isa, the_default_is_the_best_that_the_cpu_has)
{
    const char *best = "";
    EACH_ISA(isa)
    {
        best = *isa;
    }
    rk_runtime *runtime = open_runtime(&isa_module, NULL);
    rk_runtime_stats stats = runtime_stats(runtime);
    cr_assert_str_eq(stats.isa, best);
    MUST(rk_close(runtime));
}

Test(isa, one_that_the_cpu_lacks_is_refused_unless_the_variable_overrides_it)
{
    rk_runtime_opts opts = { .size = sizeof opts, .isa = "mmx" };
    rk_runtime *runtime;
    MUST_FAIL(rk_open(&isa_module, &opts, &runtime), -ENOTSUP, "'mmx'");
    for (size_t at = 0; at < COUNT_OF(names); at++) {
        setenv("RK_ISA", names[at], 1);
        if (cpu_has(names[at]))
            MUST(rk_close(open_runtime(&isa_module, &opts)));
        else
            MUST_FAIL(rk_open(&isa_module, NULL, &runtime), -ENOTSUP, names[at]);
    }
}
