/* FFTW in single precision, out of place, with the plan that its patient search finds. */
#include <fftw3.h>

#include "harness/spectra.h"
#include "peers/harness.h"

static void repeat(void *plan)
{
    for (int at = 0; at < FFT_REPEATS; at++)
        fftwf_execute(plan);
}

void fftw_transforms(int variant, double *figures)
{
    (void)variant;
    static fft_task task;
    static fftwf_plan plan;
    pin_to_seat(WORKER_SEAT); /* the core on which rk does this work */
    if (!plan)
        plan = fftwf_plan_dft_1d(FFT_SIZE, (fftwf_complex *)task.x.points,
                                 (fftwf_complex *)task.y.points, FFTW_FORWARD,
                                 settings.quick ? FFTW_ESTIMATE : FFTW_PATIENT);
    if (!plan)
        fail("FFTW found no plan");
    figures[0] = time_transforms(repeat, plan, &task);
}
