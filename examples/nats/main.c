/* rk-totals: one worker of a pipeline that several machines share through NATS JetStream. */
#include <inttypes.h>
#include <rk/nats.h>

#include "program.h"

extern const rk_module total_actors;

static const char usage[] =
    "Usage: rk-totals URL INPUT OUTPUT SNAPSHOT [OPTION]...\n"
    "\n"
    "Reads 64-bit amounts from the JetStream subject INPUT, and for each stores its key's count\n"
    "and sum on the subject OUTPUT, exactly once. The key is the header Rk-Key. If it is killed,\n"
    "the same command goes on from the file SNAPSHOT.\n"
    "\n"
    "  --until-caught-up  end when no input is left\n"
    "  --snapshot-ms N    time between snapshots (default 1000)\n"
    "  --skip-bad-input   count bad and late input, and go on; otherwise it ends the run\n"
    "  --window-ms N      store a count and sum for each key and window, by the header Rk-Time\n"
    "  --lateness-ms N    a window closes when an input is this far past its end (default 0)\n"
    "  --shards N         for the windows (default 1)\n";

static int64_t milliseconds_option(const char *option)
{
    int64_t ns;
    return __builtin_mul_overflow(count_option(option, optarg), 1000000, &ns) ? RK_FOREVER : ns;
}

static void read_options(int argc, char **argv, rk_nats_opts *opts, rk_actor_opts *actor)
{
    static const struct option options[] = { { "until-caught-up", no_argument, NULL, 'u' },
                                             { "snapshot-ms", required_argument, NULL, 's' },
                                             { "skip-bad-input", no_argument, NULL, 'b' },
                                             { "window-ms", required_argument, NULL, 'w' },
                                             { "lateness-ms", required_argument, NULL, 'l' },
                                             { "shards", required_argument, NULL, 'n' },
                                             { "help", no_argument, NULL, 'h' },
                                             { 0 } };
    uint64_t shards = 1;
    for (int option; (option = next_option(argc, argv, options)) != -1;) {
        if (option == 'u') {
            opts->flags |= RK_NATS_UNTIL_CAUGHT_UP;
        } else if (option == 's') {
            opts->snapshot_ns = milliseconds_option("--snapshot-ms");
        } else if (option == 'b') {
            opts->flags |= RK_NATS_SKIP_BAD_INPUT;
        } else if (option == 'w') { /* only a watermark at a window's end can close one */
            opts->flags |= RK_NATS_EVENT_TIME;
            opts->watermark_step_ns = milliseconds_option("--window-ms");
        } else if (option == 'l') {
            opts->lateness_ns = milliseconds_option("--lateness-ms");
        } else {
            shards = count_option("--shards", optarg);
        }
    }
    if (!shards || shards > RK_MAX_SHARDS)
        fail_usage("--shards takes a number from 1 to %d", RK_MAX_SHARDS);
    if (!(opts->flags & RK_NATS_EVENT_TIME) && (opts->lateness_ns || shards > 1))
        fail_usage("--lateness-ms and --shards need --window-ms");
    actor->shards = (uint32_t)shards;
    if (argc - optind != 4)
        fail_usage("it takes a URL, two subjects and a file");
    opts->url = argv[optind];
    opts->input = argv[optind + 1];
    opts->output = argv[optind + 2];
    opts->snapshot = argv[optind + 3];
}

int main(int argc, char **argv)
{
    rk_nats_opts opts = { .size = sizeof opts, .min_length = sizeof(uint64_t) };
    rk_actor_opts actor = { .size = sizeof actor };
    program_begin(usage);
    read_options(argc, argv, &opts, &actor);

    rk_runtime *runtime = program_open(&total_actors, NULL);
    rk_actor *first, *last;
    if (opts.flags & RK_NATS_EVENT_TIME) {
        const rk_window_opts window = { .size = sizeof window,
                                        .size_ns = opts.watermark_step_ns,
                                        .actor = &actor };
        must(rk_spawn_window(runtime, "window_totals", &window, &first, &last));
    } else {
        must(rk_spawn(runtime, "totals", &actor, &first));
        last = first;
    }
    rk_nats *worker;
    rk_nats_stats stats = { .size = sizeof stats };
    must(rk_nats_open(runtime, first, last, &opts, &worker));
    int status = rk_nats_run(worker);
    must(rk_nats_get_stats(worker, &stats));
    if (stats.bad_inputs)
        note("skipped %" PRIu64 " inputs, of which %" PRIu64 " were late", stats.bad_inputs,
             stats.late_inputs);
    must(rk_nats_close(worker));
    must(status);
    return program_end();
}
