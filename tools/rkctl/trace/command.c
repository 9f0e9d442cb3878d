/* rkctl trace: its arguments, its signals and its report. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "command_line.h"
#include "output.h"
#include "text.h"
#include "timeline.h"

enum { DEFAULT_SECONDS = 5, MOST_SECONDS = 86400 };

static volatile sig_atomic_t is_stopping;

static void note_stop(int number)
{
    (void)number;
    is_stopping = 1;
}

/* Without SA_RESTART, so that they also end a wait for a pipe. Under nohup, SIGHUP stays off. */
static bool handle_signals(void)
{
    struct sigaction stop = { .sa_handler = note_stop }, ignore = { .sa_handler = SIG_IGN }, hangup;
    return sigaction(SIGINT, &stop, NULL) == 0 && sigaction(SIGTERM, &stop, NULL) == 0 &&
           sigaction(SIGPIPE, &ignore, NULL) == 0 && sigaction(SIGXFSZ, &ignore, NULL) == 0 &&
           sigaction(SIGHUP, NULL, &hangup) == 0 &&
           (hangup.sa_handler == SIG_IGN || sigaction(SIGHUP, &stop, NULL) == 0);
}

/* Only steps are numbered, so the messages that they belonged to are an estimate. */
static char *describe_missed(const struct timeline *timeline, uint64_t steps)
{
    if (!steps)
        return format_text("none");
    if (!timeline->steps)
        return format_text("%" PRIu64 " steps", steps);
    return format_text("%" PRIu64 " steps, about %.0f messages' worth", steps,
                       (double)steps * (double)timeline->messages / (double)timeline->steps);
}

static void report(const struct timeline *timeline, const struct recording *recording)
{
    char *missed = describe_missed(timeline, recording->missed_spans);
    complain("traced %zu message%s in %zu step%s; missed %s%s", timeline->messages,
             timeline->messages == 1 ? "" : "s", timeline->steps, timeline->steps == 1 ? "" : "s",
             missed,
             recording->may_have_missed_more ? " that it could count, but rkctl was held up" : "");
    free(missed);
}

static int record_into(const char *path, struct recording *recording, int64_t duration_ns)
{
    struct output output;
    struct timeline timeline = { 0 };
    bool is_written = output_open(&output, path); /* first, so that a bad path costs no wait */
    if (is_written) {
        recording_continue(recording, duration_ns, &is_stopping);
        timeline_join(&timeline, recording);
        timeline_lay_out(&timeline);
        is_written = timeline_write(&timeline, recording, output.stream) && output_commit(&output);
    }
    if (is_written)
        report(&timeline, recording);
    else
        complain("cannot write '%s': %s", path, strerror(errno));
    output_close(&output);
    free(timeline.slices);
    free(timeline.tracks);
    return is_written ? RKCTL_OK : RKCTL_PROBLEM;
}

static int trace(const char *name, double seconds, const char *path)
{
    if (!handle_signals()) {
        complain("cannot handle signals: %s", strerror(errno));
        return RKCTL_PROBLEM;
    }
    struct recording recording;
    int code = recording_begin(&recording, name);
    if (code == RKCTL_OK)
        code = record_into(path, &recording, (int64_t)(seconds * 1e9));
    recording_free(&recording);
    return code;
}

static bool parse_seconds(const char *text, double *seconds)
{
    char *end;
    *seconds = strtod(text, &end);
    return !*end && *seconds > 0 && *seconds <= MOST_SECONDS;
}

static int run(int count, char **arguments)
{
    struct command_line line = { &trace_command, count, arguments };
    const char *path = "";
    double seconds = DEFAULT_SECONDS;
    for (int key; (key = command_line_next(&line));) {
        if (key == 'o')
            path = line.value;
        else if (!parse_seconds(line.value, &seconds))
            return command_misused(&trace_command,
                                   "--seconds takes a number above 0 and up to 86400, not",
                                   line.value);
    }
    if (!line.operands)
        return line.code;
    if (!*path)
        return command_misused(&trace_command, "name a file to write, with", "-o");
    return trace(line.operands[0], seconds, path);
}

static const struct parameter parameters[] = {
    { RUNTIME_OPERAND },
    { "seconds", 's', "S", "how long to record; default 5. Ctrl-C ends it sooner." },
    { "output", 'o', "FILE",
      "Chrome trace JSON; - is standard output. An existing file is replaced only once the new one "
      "is whole.",
      .has_letter = true, .is_required = true },
    { 0 },
};

const struct command trace_command = {
    .name = "trace",
    .purpose = "Record sampled messages stage by stage, for Perfetto",
    .parameters = parameters,
    .exit_codes =
        "0 written, 1 a dead or unreadable runtime or a failed write, 2 usage, 3 no such runtime.",
    .run = run,
};
