#include "arguments.h"

#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "messages.h"
#include "program.h"
#include "table.h"
#include "times.h"

/* About 15 years. A window this long still ends within rk's times, and lateness can span them. */
#define LONGEST_WINDOW_SECONDS INT64_C(500000000)
#define LONGEST_LATENESS_SECONDS INT64_C(9000000000)

const char usage[] =
    "usage: rk-bars OUT.csv FEED.csv... --time COL --key COL --price COL --size COL\n"
    "               --window SECONDS --lateness SECONDS [--state DIR] [--shards N] [--top N FILE]\n"
    "Writes each key's open, high, low, close, volume and count for each window of time.\n"
    "A FEED may be - for standard input, and OUT or FILE for standard output.\n"
    "  --time COL            the column of times: ISO 8601, by default UTC, or seconds since 1970\n"
    "  --key COL             the column that groups the rows\n"
    "  --price COL           the column for open, high, low and close\n"
    "  --size COL            the column that adds up to the volume\n"
    "  --window SECONDS      the length of a bar\n"
    "  --lateness SECONDS    how much older than its feed's newest row a row may be\n"
    "  --state DIR           save checkpoints there; the same command goes on from the last\n"
    "  --checkpoint SECONDS  how often; default 1\n"
    "  --shards N            how many blocks or workers share the keys; default 1\n"
    "  --top N FILE          write each window's N keys of the most volume to FILE\n"
    "  --delimiter C         the feeds' separator: one character, or 'tab'\n"
    "  --skip N              pass over N lines, such as a title, before each header\n";

static int64_t seconds_option(const char *option, const char *text, bool may_be_zero, int64_t most)
{
    int64_t ns;
    if (!read_seconds(text, most, &ns) || (!ns && !may_be_zero))
        fail_usage("%s takes a number of seconds from %s to %" PRId64 ", not '%s'", option,
                   may_be_zero ? "0" : "0.000000001", most, text);
    return ns;
}

static uint64_t bounded_option(const char *option, const char *text, uint64_t most)
{
    const uint64_t count = count_option(option, text);
    if (count < 1 || count > most)
        fail_usage("%s takes a number from 1 to %" PRIu64 ", not '%s'", option, most, text);
    return count;
}

/* getopt gives an option one argument, and FILE is the word after that. */
static void take_top(arguments *args, int argc, char **argv)
{
    args->top = bounded_option("--top", optarg, MAX_TOP);
    if (optind == argc || strncmp(argv[optind], "--", 2) == 0)
        fail_usage("--top takes a number and then a file");
    args->top_out = argv[optind++];
}

static void take_options(arguments *args, int argc, char **argv)
{
    static const struct option options[] = { { "time", required_argument, NULL, TIME },
                                             { "key", required_argument, NULL, KEY },
                                             { "price", required_argument, NULL, PRICE },
                                             { "size", required_argument, NULL, SIZE },
                                             { "window", required_argument, NULL, 'w' },
                                             { "lateness", required_argument, NULL, 'l' },
                                             { "state", required_argument, NULL, 's' },
                                             { "checkpoint", required_argument, NULL, 'c' },
                                             { "shards", required_argument, NULL, 'p' },
                                             { "top", required_argument, NULL, 't' },
                                             { "delimiter", required_argument, NULL, 'd' },
                                             { "skip", required_argument, NULL, 'n' },
                                             { "help", no_argument, NULL, 'h' },
                                             { 0 } };
    for (int option; (option = next_option(argc, argv, options)) != -1;) {
        if (option < COLUMNS)
            args->columns[option] = optarg;
        else if (option == 'w')
            args->window_ns = seconds_option("--window", optarg, false, LONGEST_WINDOW_SECONDS);
        else if (option == 'l')
            args->lateness_ns =
                seconds_option("--lateness", optarg, true, LONGEST_LATENESS_SECONDS);
        else if (option == 's')
            args->state = optarg;
        else if (option == 'c')
            args->checkpoint_ns =
                seconds_option("--checkpoint", optarg, false, LONGEST_WINDOW_SECONDS);
        else if (option == 'p')
            args->shards = bounded_option("--shards", optarg, RK_MAX_SHARDS);
        else if (option == 't')
            take_top(args, argc, argv);
        else if (option == 'n')
            args->title_lines = count_option("--skip", optarg);
        else
            args->delimiter = delimiter_option(optarg);
    }
}

/* Either may be - for standard output, or a file that is still to be made. */
static bool same_output(const char *one, const char *other)
{
    const char *paths[] = { strcmp(one, "-") ? one : "/dev/stdout",
                            strcmp(other, "-") ? other : "/dev/stdout" };
    char folders[2][PATH_MAX], names[2][PATH_MAX]; /* dirname() and basename() may change them */
    for (int at = 0; at < 2; at++) {
        snprintf(folders[at], PATH_MAX, "%s", paths[at]);
        snprintf(names[at], PATH_MAX, "%s", paths[at]);
    }
    return same_file(paths[0], paths[1]) || (strcmp(basename(names[0]), basename(names[1])) == 0 &&
                                             same_file(dirname(folders[0]), dirname(folders[1])));
}

/* A restart cuts an output back to the checkpoint. The reader of a pipe would get rows twice, and
 * a shell would empty the file behind standard output. */
static void check_resumable(const char *output)
{
    struct stat about;
    if (strcmp(output, "-") == 0 || (stat(output, &about) == 0 && S_ISFIFO(about.st_mode)))
        fail_usage("--state needs outputs that are named files, and %s is none", output);
}

static void check_files(const arguments *args)
{
    size_t standard_inputs = 0;
    for (size_t at = 0; at < args->feed_count; at++) {
        const char *feed = args->feeds[at];
        standard_inputs += strcmp(feed, "-") == 0;
        if (same_file(feed, args->out) || (args->top_out && same_file(feed, args->top_out)))
            fail_usage("%s is both a feed and an output; choose another output", feed);
    }
    if (args->state)
        check_resumable(args->out);
    if (args->state && args->top_out)
        check_resumable(args->top_out);
    if (standard_inputs > 1)
        fail_usage("only one feed can be standard input");
    if (args->top_out && same_output(args->out, args->top_out))
        fail_usage("%s is both OUT and the file of --top; choose another", args->out);
}

arguments parse_arguments(int argc, char **argv)
{
    arguments args = { .lateness_ns = -1, .checkpoint_ns = RK_SECOND, .delimiter = ',' };
    take_options(&args, argc, argv);
    if (argc - optind < 2 || argc - optind > 1 + MAX_FEEDS)
        fail_usage("give the output file, and then 1 to %d feeds", MAX_FEEDS);
    for (int at = 0; at < COLUMNS; at++)
        if (!args.columns[at])
            fail_usage("name all four columns, with --time, --key, --price and --size");
    if (!args.window_ns || args.lateness_ns < 0)
        fail_usage("give both --window SECONDS and --lateness SECONDS");
    args.out = argv[optind];
    args.feeds = argv + optind + 1;
    args.feed_count = (size_t)(argc - optind - 1);
    check_files(&args);
    return args;
}
