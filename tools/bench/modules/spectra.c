#include <rk/fft.h>

#include "spectra.h"

RK_FFT_PLAN(plan, FFT_SIZE);

RK_TEAM_ACTOR(transform, rk_none, rk_none, fft_frame, fft_frame)
{
    rk_fft(plan, in->points, out->points, rk_scratch(plan_work));
    return 1;
}
RK_TRAITS(transform, .scratch = sizeof(plan_work), .writes_whole_outputs = true);

RK_BUFFERS(repeat, 1);
RK_TEAM_ACTOR(repeat, rk_none, rk_none, char, char)
{
    fft_task *task = rk_buffer(fft_task, 0);
    for (int at = 0; at < FFT_REPEATS; at++) {
        rk_fft(plan, task->x.points, task->y.points, rk_scratch(plan_work));
        __asm__ volatile("" ::: "memory"); /* so that the compiler keeps every repeat */
    }
    return 1;
}
RK_TRAITS(repeat, .scratch = sizeof(plan_work));

RK_MODULE(spectrum_actors, transform, repeat);
