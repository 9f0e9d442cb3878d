#include "cases/cases.h"
#include "harness/fail.h"
#include "harness/rig.h"
#include "harness/signal.h"
#include "peers/peers.h"

#define LIQUID_NEEDS "a build with libliquid-dev"

extern const rk_module vector_fir, scalar_fir;

enum { VECTOR, SCALAR, FIRST_PEER = VECTOR + 1 };

static void send_frames(void *context, uint64_t first, size_t count)
{
    const struct ends *ends = context;
    for (uint64_t number = first; number < first + count; number++)
        check_rk(rk_send(ends->sender, 0, input_frame(number), sizeof(fir_frame), RK_FOREVER));
}

static void receive_frames(void *context, uint64_t first, size_t count)
{
    const struct ends *ends = context;
    for (uint64_t number = first; number < first + count; number++) {
        rk_burst burst;
        check_rk(rk_peek(ends->receiver, 1, &burst, RK_FOREVER));
        if (burst.envelopes->length != sizeof(fir_frame))
            fail_reply(number);
        check_frame(burst.messages, number);
        check_rk(rk_release(ends->receiver, 1));
    }
}

static void play(int variant, double *figures)
{
    rk_actor_opts opts = { sizeof opts, .params = signal_taps(), .params_size = sizeof(fir_taps),
                           .keys = 1 };
    struct rig rig = open_spinning_rig(variant == VECTOR ? &vector_fir : &scalar_fir);
    rig.capacity = 2 * FRAMES_IN_FLIGHT - 1;
    struct ends ends = add_actor(&rig, "fir", &opts);
    struct flow flow = { send_frames, receive_frames, &ends, 1, FRAMES_IN_FLIGHT };
    start_rig(&rig);
    figures[0] = time_flow(&flow) * FIR_FRAME / 1e6;
    close_rig(&rig);
}

void fir_case(void)
{
    round_fn *liquid = find_peer("liquid_fir");
    make_signal(64);
    hold_contest(&(struct contest){
        .name = "fir",
        .title = "64 taps on one core; rk runs rk-filter's actor, fed from another",
        .round_ms = 2 * SHORT_ROUND_MS,
        .rounds = MANY_ROUNDS,
        .measures = { { "samples", "M/s", .more_is_better = true } },
        .contenders = {
            [VECTOR] = { "rk", play, VECTOR },
            { "VOLK", find_peer("volk_fir"), 0, "a build with libvolk2-dev" },
            { "liquid-dsp, firfilt", liquid, LIQUID_FIRFILT, LIQUID_NEEDS },
            { "liquid-dsp, dotprod", liquid, LIQUID_DOTPROD, LIQUID_NEEDS },
            { "liquid-dsp, fftfilt", liquid, LIQUID_FFTFILT, LIQUID_NEEDS },
        },
        .targets = { { VECTOR, 0, PEERS(FIRST_PEER, 4), .least = 1.5 } },
    });
}

void fir_scalar_case(void)
{
    make_signal(127);
    hold_contest(&(struct contest){
        .name = "fir-scalar",
        .title = "rk-filter's actor with 127 taps, on one worker",
        .round_ms = 50,
        .measures = { { "samples", "M/s", .more_is_better = true } },
        .contenders = {
            [VECTOR] = { "rk", play, VECTOR },
            [SCALAR] = { "rk, scalar build", play, SCALAR },
        },
        .targets = { { VECTOR, 0, PEER(SCALAR), .least = 4 } },
    });
}
