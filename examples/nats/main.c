/* rk-totals: one worker of a pipeline that several machines share through NATS JetStream. */
#include <rk/nats.h>

#include "program.h"

extern const rk_module total_actors;

static const char usage[] =
    "Usage: rk-totals URL INPUT OUTPUT SNAPSHOT [--until-caught-up] [--snapshot-ms N]\n"
    "\n"
    "Reads 64-bit amounts from the JetStream subject INPUT, and for each stores its key's count\n"
    "and sum on the subject OUTPUT, exactly once. The key is the header Rk-Key. If it is killed,\n"
    "the same command goes on from the file SNAPSHOT.\n"
    "\n"
    "  --until-caught-up  end when no input is left\n"
    "  --snapshot-ms N    time between snapshots (default 1000)\n";

int main(int argc, char **argv)
{
    static const struct option options[] = { { "until-caught-up", no_argument, NULL, 'u' },
                                             { "snapshot-ms", required_argument, NULL, 's' },
                                             { "help", no_argument, NULL, 'h' },
                                             { 0 } };
    rk_nats_opts opts = { .size = sizeof opts, .min_length = sizeof(uint64_t) };
    program_begin(usage);
    for (int option; (option = next_option(argc, argv, options)) != -1;) {
        if (option == 'u')
            opts.flags |= RK_NATS_UNTIL_CAUGHT_UP;
        else if (__builtin_mul_overflow(count_option("--snapshot-ms", optarg), 1000000,
                                        &opts.snapshot_ns))
            opts.snapshot_ns = RK_FOREVER;
    }
    if (argc - optind != 4)
        fail_usage("it takes a URL, two subjects and a file");
    opts.url = argv[optind];
    opts.input = argv[optind + 1];
    opts.output = argv[optind + 2];
    opts.snapshot = argv[optind + 3];

    rk_runtime *runtime = program_open(&total_actors, NULL);
    rk_actor *totals;
    rk_nats *worker;
    must(rk_spawn(runtime, "totals", NULL, &totals));
    must(rk_nats_open(runtime, totals, totals, &opts, &worker));
    int status = rk_nats_run(worker);
    must(rk_nats_close(worker));
    must(status);
    return program_end();
}
