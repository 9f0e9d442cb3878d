#include "cases/cases.h"
#include "harness/fail.h"
#include "harness/rig.h"
#include "harness/spectra.h"
#include "peers/peers.h"

extern const rk_module spectrum_actors;

enum { IN_CACHE, STREAMED, FFTW };
enum { FRAMES_IN_RING = 8 };

static void repeat(void *context)
{
    const struct ends *ends = context;
    char token = 0;
    check_rk(rk_send(ends->sender, 0, &token, sizeof token, RK_FOREVER));
    check_rk(rk_recv(ends->receiver, &token, sizeof token, NULL, RK_FOREVER));
}

static void play_in_cache(int variant, double *figures)
{
    (void)variant;
    static fft_task task;
    const rk_buffer_binding buffer = { .host = &task };
    struct rig rig = open_spinning_rig(&spectrum_actors);
    struct ends ends =
        add_actor(&rig, "repeat", RK_OPTS(rk_actor_opts, .buffers = &buffer, .buffer_count = 1));
    start_rig(&rig);
    figures[0] = time_transforms(repeat, &ends, &task);
    close_rig(&rig);
}

static void send_frames(void *context, uint64_t first, size_t count)
{
    const struct ends *ends = context;
    for (uint64_t number = first; number < first + count; number++)
        check_rk(rk_send(ends->sender, 0, fft_input(number), sizeof(fft_frame), RK_FOREVER));
}

static void receive_frames(void *context, uint64_t first, size_t count)
{
    const struct ends *ends = context;
    for (uint64_t number = first; number < first + count; number++) {
        rk_burst burst;
        check_rk(rk_peek(ends->receiver, 1, &burst, RK_FOREVER));
        check_spectrum(burst.messages, number);
        check_rk(rk_release(ends->receiver, 1));
    }
}

static void play_streamed(int variant, double *figures)
{
    (void)variant;
    struct rig rig = open_spinning_rig(&spectrum_actors);
    rig.capacity = 2 * FRAMES_IN_RING - 1;
    struct ends ends = add_actor(&rig, "transform", NULL);
    struct flow flow = { send_frames, receive_frames, &ends, 1, FRAMES_IN_RING };
    start_rig(&rig);
    figures[0] = 1e9 / time_flow(&flow);
    close_rig(&rig);
}

void fft_case(void)
{
    make_spectra();
    hold_contest(&(struct contest){
        .name = "fft",
        .title = "1,024 complex points on one core, in its cache unless they come from another",
        .round_ms = 2 * SHORT_ROUND_MS,
        .rounds = MANY_ROUNDS,
        .measures = { { "time", "ns" } },
        .contenders = {
            [IN_CACHE] = { "rk", play_in_cache },
            [STREAMED] = { "rk, fed from another core", play_streamed },
            [FFTW] = { "FFTW", find_peer("fftw_transforms"), 0, "a build with libfftw3-dev" },
        },
        .targets = { { IN_CACHE, 0, PEER(FFTW), .most = 2 }, { STREAMED, 0, PEER(FFTW) } },
    });
}
