/* rk-infer: scores a stream with an LSTM, one time step a message, and reports the latency. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "model.h"
#include "program.h"
#include "random_weights.h"

extern const rk_module infer_actors;

static const char usage[] =
    "usage: rk-infer [--steps 1000] [--swap-at STEP] [--seed 1] [--scores]\n"
    "Scores seeded random inputs with an LSTM of seeded random weights, and prints the latency.\n"
    "  --steps N       how many time steps to score\n"
    "  --swap-at STEP  the first step with new weights, counting from 0; default half way\n"
    "  --seed N        picks the weights and the inputs\n"
    "  --scores        print step,score as CSV, and the latency on standard error\n";

typedef struct arguments {
    uint64_t steps, swap_at, seed;
    bool print_scores;
} arguments;

static arguments parse_arguments(int argc, char **argv)
{
    static const struct option options[] = {
        { "steps", required_argument, NULL, 'n' }, { "swap-at", required_argument, NULL, 'w' },
        { "seed", required_argument, NULL, 's' },  { "scores", no_argument, NULL, 'p' },
        { "help", no_argument, NULL, 'h' },        { 0 }
    };
    arguments args = { .steps = 1000, .seed = 1 };
    const char *swap_at = NULL;
    for (int option; (option = next_option(argc, argv, options)) != -1;) {
        if (option == 'n')
            args.steps = count_option("--steps", optarg);
        else if (option == 'w')
            swap_at = optarg;
        else if (option == 's')
            args.seed = count_option("--seed", optarg);
        else
            args.print_scores = true;
    }
    if (optind != argc)
        fail_usage("unexpected argument '%s'", argv[optind]);
    if (args.steps == 0)
        fail_usage("--steps must be at least 1");
    args.swap_at = swap_at ? count_option("--swap-at", swap_at) : args.steps / 2;
    if (args.swap_at >= args.steps)
        fail_usage("--swap-at must be less than the %" PRIu64 " steps", args.steps);
    return args;
}

static void print_latency(FILE *report, rk_runtime *runtime, rk_actor *lstm)
{
    rk_runtime_stats machine = { .size = sizeof machine };
    rk_actor_stats actor = { .size = sizeof actor };
    must(rk_get_runtime_stats(runtime, &machine));
    must(rk_get_actor_stats(lstm, &actor));

    const char *device = actor.backend == RK_BACKEND_SIMD ? machine.isa : machine.device;
    /* That may be a CPU, as its name then shows. */
    const char *kind = actor.backend == RK_BACKEND_OPENCL ? "OpenCL device " : "";
    fprintf(report, "back end: %s (%s%s)\n", rk_backend_name(actor.backend), kind, device);
    if (machine.fallback[0])
        fprintf(report, "no GPU: %s\n", machine.fallback);
    fprintf(report, "steps: %" PRIu64 ", of which %" PRIu64 " were timed\n",
            actor.block.messages_processed, actor.latency.samples);
    if (actor.latency.samples > 0)
        fprintf(report, "latency in us: p50 %.1f  p90 %.1f  p99 %.1f  p99.9 %.1f  max %.1f%s\n",
                (double)actor.latency.p50_ns / 1e3, (double)actor.latency.p90_ns / 1e3,
                (double)actor.latency.p99_ns / 1e3, (double)actor.latency.p999_ns / 1e3,
                (double)actor.latency.max_ns / 1e3,
                strcmp(device, "simulated") == 0 ? "  (a simulator's timing, not a GPU's)" : "");
}

int main(int argc, char **argv)
{
    program_begin(usage);
    const arguments args = parse_arguments(argc, argv);
    uint64_t random = args.seed;
    static lstm_weights weights;
    draw_weights(&random, &weights);

    rk_runtime *runtime = program_open(&infer_actors, NULL);
    const rk_actor_opts opts = {
        .size = sizeof opts, .params = &weights, .params_size = sizeof weights, .keys = 1
    };
    rk_actor *lstm;
    rk_sender *steps;
    rk_receiver *scores;
    must(rk_spawn(runtime, "lstm", &opts, &lstm));
    must(rk_sender_open(lstm, NULL, &steps));
    must(rk_receiver_open(lstm, NULL, &scores));
    must(rk_start(runtime));

    if (args.print_scores)
        puts("step,score");
    flush_output();
    /* One step at a time, as in a control loop: the latency then holds no time in a queue. */
    for (uint64_t n = 0; n < args.steps; n++) {
        if (n == args.swap_at) {
            draw_weights(&random, &weights);
            must(rk_send_params(steps, &weights, sizeof weights, RK_FOREVER));
        }
        time_step step;
        step_score score;
        fill_random(&random, step.x, INPUTS, 1);
        must(rk_send(steps, 0, &step, sizeof step, RK_FOREVER));
        must(rk_recv(scores, &score, sizeof score, NULL, RK_FOREVER));
        if (args.print_scores)
            printf("%" PRIu64 ",%.9g\n", n, score.value[0]);
        check_output();
    }

    must(rk_drain(lstm, RK_FOREVER)); /* makes the statistics exact */
    flush_output();
    print_latency(args.print_scores ? stderr : stdout, runtime, lstm);
    flush_output();
    return program_end();
}
