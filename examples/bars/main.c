/* rk-bars: turns feeds of trades into bars by event time, and ranks each window's keys.
 *
 *   feeds -> bars -> OUT
 *              `---> top -> FILE
 *
 * The sources make the watermarks, and the runtime's snapshot folder makes a restart exact. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "feed.h"
#include "messages.h"
#include "output_file.h"
#include "program.h"
#include "progress.h"
#include "rows.h"
#include "state.h"

extern const rk_module bar_actors;

typedef struct window {
    rk_actor *in, *out;
} window;

typedef struct output {
    rk_sink *sink;
    output_file file; /* has no path if the sink has opened the file */
} output;

enum { BARS, RANKS, OUTPUTS };

/* This program reads the counts of failed messages itself, as they outlast a restart. */
static window spawn_window(rk_runtime *runtime, const arguments *args, const char *type,
                           uint64_t flags, rk_actor_opts actor)
{
    window made;
    actor.size = sizeof actor;
    actor.on_error = RK_ERROR_IGNORE;
    must(rk_spawn_window(runtime, type,
                         RK_OPTS(rk_window_opts, .size_ns = args->window_ns,
                                 .offset_ns = TIME_BIAS_NS % args->window_ns, .flags = flags,
                                 .actor = &actor),
                         &made.in, &made.out));
    return made;
}

/* A path that a user gave is a file's, whatever it looks like. */
static const char *address_of(const char *path)
{
    static char address[PATH_MAX + sizeof "file://"];
    snprintf(address, sizeof address, "%s%s", strstr(path, "://") ? "file://" : "", path);
    return address;
}

static void add_source(rk_actor *bars, const arguments *args, feed *input)
{
    /* A source that spun on its full ring would take a core from the actors that empty it. */
    const rk_sender_opts sending = { .size = sizeof sending, .capacity = 32767, .spin_ns = 1 };
    rk_source *source;
    must(rk_source_open(bars, address_of(args->feeds[input->number]),
                        RK_OPTS(rk_source_opts, .decode = feed_decode, .context = input,
                                .record_size = LONGEST_RECORD, .flags = RK_SOURCE_DECODES_TIME,
                                .lateness_ns = args->lateness_ns, .watermark_step_ns = 1,
                                .sender = &sending),
                        &source));
}

/* With a state folder the sink has the file itself, in which the next run goes on. */
static void add_sink(rk_actor *actor, const arguments *args, const char *path, output *made,
                     rk_encode_fn *encode, const char *header)
{
    rk_sink_opts opts = { .size = sizeof opts, .encode = encode, .header = header };
    if (strcmp(path, "-") == 0) {
        opts.header = NULL; /* a sink leaves it out if a script has printed something before */
        must(rk_sink_open(actor, path, &opts, &made->sink));
        fputs(header, stdout);
        flush_output();
    } else if (looks_like_feed(path, args, header)) {
        fail_usage("%s has the columns of a feed, but is named as an output; name a new file "
                   "there, or remove this one",
                   path);
    } else if (args->state) {
        must(rk_sink_open(actor, address_of(path), &opts, &made->sink));
    } else {
        output_file_open(&made->file, path);
        must(rk_sink_open_fd(actor, made->file.fd, &opts, &made->sink));
    }
}

/* A sink's own sentence names a descriptor for a file, and options that only a program can set. */
_Noreturn static void report_failure(const output *outputs)
{
    char first[PATH_MAX + 2 * RK_TEXT_SIZE];
    snprintf(first, sizeof first, "%s", rk_last_error());
    for (const output *at = outputs; at < outputs + OUTPUTS && at->sink; at++) {
        const int status = rk_sink_wait(at->sink, 0);
        if (status == 0 || strcmp(rk_last_error(), first) != 0)
            continue;
        const char *cause = strstr(first, ": ");
        if (status == -EOVERFLOW)
            fail("too many bars were open at once, so the output is incomplete; give fewer keys or "
                 "a shorter --lateness, and give feeds that are far apart in time as files");
        if (at->file.path && cause)
            fail("%s%s", at->file.path, cause);
    }
    fail("%s", first);
}

static uint64_t failed_messages(rk_actor *actor)
{
    rk_actor_stats stats = RK_INIT(rk_actor_stats);
    must(rk_drain(actor, RK_FOREVER));
    must(rk_get_actor_stats(actor, &stats));
    return stats.messages_failed;
}

int main(int argc, char **argv)
{
    static feed feeds[MAX_FEEDS];
    static output outputs[OUTPUTS];
    program_begin(usage);
    const arguments args = parse_arguments(argc, argv);
    for (size_t at = 0; at < args.feed_count; at++)
        feed_open(&feeds[at], &args, at);
    rk_runtime *runtime =
        program_open_with(&bar_actors, RK_OPTS(rk_runtime_opts, .snapshot_dir = args.state,
                                               .snapshot_ns = args.state ? args.checkpoint_ns : 0));
    if (args.state)
        state_check_options(&args);

    const window bars =
        spawn_window(runtime, &args, "bars", 0, (rk_actor_opts){ .shards = (uint32_t)args.shards });
    for (size_t at = 0; at < args.feed_count; at++)
        add_source(bars.in, &args, &feeds[at]);
    add_sink(bars.out, &args, args.out, &outputs[BARS], encode_bar, BAR_HEADER);
    window top = { 0 };
    if (args.top) {
        const ranking_size size = { args.top };
        top = spawn_window(runtime, &args, "top", RK_WINDOW_ALL_KEYS,
                           (rk_actor_opts){ .params = &size, .params_size = sizeof size });
        must(rk_connect(bars.out, top.in, NULL));
        add_sink(top.out, &args, args.top_out, &outputs[RANKS], encode_rank, RANK_HEADER);
    }
    must(rk_start(runtime));
    if (wait_with_progress(runtime, feeds, args.feed_count) < 0)
        report_failure(outputs);

    const uint64_t late = failed_messages(bars.in);
    if (failed_messages(bars.out) ||
        (args.top && failed_messages(top.in) + failed_messages(top.out)))
        fail("the output is incomplete, as a window has refused some of its messages");
    stop_if_requested(); /* Ctrl-C also ends a pipe, which must not pass for success */
    for (size_t at = 0; at < args.feed_count; at++)
        feed_close(&feeds[at]);
    program_end();
    for (size_t at = 0; at < OUTPUTS; at++)
        if (outputs[at].file.path)
            output_file_commit(&outputs[at].file);
    if (late)
        fail("%" PRIu64 " late row%s left out; a longer --lateness would take %s in. The output is "
             "complete otherwise",
             late, late == 1 ? " was" : "s were", late == 1 ? "it" : "them");
    return 0;
}
