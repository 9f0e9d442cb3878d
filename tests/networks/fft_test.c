/* The FFT against the sums that define it. */
#include <complex.h>

#include "fft_cases.h"
#include "reference.h"
#include "support/support.h"

extern const rk_module fft_actors;

static void check_transform(const rk_complex *x, const rk_complex *y, int size, bool is_inverse)
{
    static double complex turns[2048];
    for (int at = 0; at < size; at++)
        turns[at] = cexp((is_inverse ? 2 : -2) * M_PI * I * at / size);
    const double scale = is_inverse ? 1.0 / size : 1;
    for (int bin = 0; bin < size; bin++) {
        double complex sum = 0;
        for (int at = 0; at < size; at++)
            sum += (x[at].re + I * (double)x[at].im) * turns[bin * at % size];
        /* The values are about sqrt(size), so this is some 30 units of their last place. */
        if (!(cabs(y[bin].re + I * (double)y[bin].im - scale * sum) < 2e-6 * scale * sqrt(size)))
            cr_assert_fail("point %d of %d is %g%+gi, not %g%+gi", bin, size, y[bin].re, y[bin].im,
                           creal(scale * sum), cimag(scale * sum));
    }
}

#define CHECK_FORWARD(size) check_transform(in.of##size, out.of##size, size, false);
#define CHECK_INVERSE(size) check_transform(in.of##size, out.of##size, size, true);

static void check_transforms(struct rig_opts opts)
{
    static signals in, out;
    struct rig rig = open_rig(&fft_actors, "transforms", &opts);
    fill_with_noise(&in, sizeof in, 1);
    MUST(rk_send(rig.sender, 0, &in, sizeof in, PATIENCE));
    receive(rig.receiver, &out, sizeof out);
    FORWARD_SIZES(CHECK_FORWARD)
    IN_PLACE_INVERSE_SIZES(CHECK_INVERSE)
    finish_rig(&rig);
}

Test(fft, matches_its_definition)
{
    check_transforms((struct rig_opts){ .actor.blocks = 1 });
}

Test(fft, matches_on_several_blocks_of_a_gpu_or_passes_rk_check)
{
    /* OpenCL runs any team as one work-group, however many blocks it asks for. */
    if (backend_under_test() != RK_BACKEND_CUDA && backend_under_test() != RK_BACKEND_OPENCL)
        setenv("RK_CHECK", "1", 1);
    check_transforms((struct rig_opts){ .actor.blocks = 3 });
}
