#include "fft_cases.h"
#include "reference.h"
#include "support/support.h"

extern const rk_module fft_actors;

static void check_at(struct rig *rig, float x)
{
    static signals out;
    MUST(rk_send(rig->sender, 0, &x, sizeof x, PATIENCE));
    receive(rig->receiver, &out, sizeof out);
    for (int activation = 0; activation < ACTIVATIONS; activation++) {
        const double got = out.of16[activation].re, wanted = exact_activation(activation, x);
        if (isnan(x) ? !isnan(got) : !(fabs(got - wanted) <= 1e-6 * fmax(1, fabs(wanted))))
            cr_assert_fail("activation %d of %g is %.9g, not %.9g", activation, x, got, wanted);
    }
}

Test(activations, are_within_their_stated_error)
{
    static const float edges[] = { 0, 1e-30f, 1e-4f, 20, 44, 88, 89, 200, 3e38f, NAN };
    struct rig rig = open_rig(&fft_actors, "transforms",
                              &(struct rig_opts){ .actor.blocks = 1, .sender.port = 1 });
    for (size_t at = 0; at < 2 * COUNT_OF(edges); at++)
        check_at(&rig, at % 2 ? -edges[at / 2] : edges[at / 2]);
    for (int at = -20; at <= 20; at++)
        check_at(&rig, (float)at * 0.37f);
    finish_rig(&rig);
}
