/* rk-outliers: prints the rows of a CSV stream whose value is unusual for their key. */
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "keys.h"
#include "messages.h"
#include "program.h"
#include "pump.h"
#include "table.h"

extern const rk_module outlier_actors;

enum { KEY, VALUE, COLUMNS };

static uint64_t skipped; /* rows whose value is missing */

static const char usage[] =
    "usage: rk-outliers FILE.csv --key COL --value COL [--sigma 4] [--warmup 10] [--delimiter C]\n"
    "                   [--skip N]\n"
    "Prints the rows whose value is far from the mean of their key's earlier rows.\n"
    "FILE may be - for standard input.\n"
    "  --key COL      the header's name for the column that groups the rows\n"
    "  --value COL    the header's name for the column of numbers\n"
    "  --sigma X      print rows more than X sample deviations from the mean\n"
    "  --warmup N     judge a key once it has N earlier rows\n"
    "  --delimiter C  the input's separator: one character, or 'tab'\n"
    "  --skip N       pass over N lines, such as a title, before the header\n";

/* Returns the input's path. */
static const char *parse_arguments(int argc, char **argv, table *input, thresholds *limits)
{
    static const struct option options[] = { { "key", required_argument, NULL, 'k' },
                                             { "value", required_argument, NULL, 'v' },
                                             { "sigma", required_argument, NULL, 's' },
                                             { "warmup", required_argument, NULL, 'w' },
                                             { "delimiter", required_argument, NULL, 'd' },
                                             { "skip", required_argument, NULL, 'n' },
                                             { "help", no_argument, NULL, 'h' },
                                             { 0 } };
    for (int option; (option = next_option(argc, argv, options)) != -1;) {
        if (option == 'k')
            input->columns[KEY].name = optarg;
        else if (option == 'v')
            input->columns[VALUE].name = optarg;
        else if (option == 's')
            limits->sigma = number_option("--sigma", optarg);
        else if (option == 'w')
            limits->warmup = count_option("--warmup", optarg);
        else if (option == 'n')
            input->title_lines = count_option("--skip", optarg);
        else
            input->delimiter = delimiter_option(optarg);
    }
    if (argc - optind != 1)
        fail_usage("give one CSV file, or - for standard input");
    if (!input->columns[KEY].name || !input->columns[VALUE].name)
        fail_usage("name both columns, with --key COL and --value COL");
    return argv[optind];
}

static void print_header(table *input)
{
    (void)input;
    puts("row,key,value,mean,stddev,z");
    flush_output();
}

/* These are what spreadsheets, databases, R, Python and C write where there is no number. */
static bool is_missing(const column *field)
{
    static const char *const words[] = {
        "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "\\N"
    };
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (field->length == strlen(words[i]) && strcasecmp(field->text, words[i]) == 0)
            return true;
    return strspn(field->text, " \t") == field->length;
}

static void send_value(table *input, double value)
{
    const reading message = { .row = input->row, .value = value };
    const column *field = &input->columns[KEY];
    uint64_t key;
    if (fabs(value) > MAX_VALUE)
        table_reject(input, "%g is past the limit of %g either side of zero", value, MAX_VALUE);
    else if (key_number(field->text, field->length, &key))
        pump_send(input->context, key, &message, sizeof message);
    else
        table_reject(input, "more than %d different keys, or %d MiB of them, in column '%s'",
                     MAX_KEYS, MAX_KEYS_MIB, field->name);
}

static void send_row(table *input)
{
    const column *field = &input->columns[VALUE];
    double value;
    if (is_missing(field))
        skipped++;
    else if (parse_number(field->text, field->length, &value))
        send_value(input, value);
    else
        table_reject(input,
                     "'%.60s' in column '%.100s' is not a number; " NUMBER_ADVICE
                     ", or leave it empty",
                     field->text, field->name);
}

static void print_outlier(void *context, const void *result, const rk_envelope *envelope)
{
    (void)context;
    const outlier *found = result;
    printf("%" PRIu64 ",", found->row);
    print_key(envelope->key);
    printf(",%.9g,%.9g,%.9g,%.9g\n", found->value, found->mean, found->stddev, found->z);
}

static void read_table(table *input, pump *stream, int fd, const char *path)
{
    static char bytes[65536];
    size_t start = 0, length;
    do { /* a pipe may deliver even the byte order mark in pieces */
        length = pump_read(stream, fd, path, bytes + start, sizeof bytes - start);
        start += length;
    } while (length > 0 && start < 3);
    const size_t mark = byte_order_mark(path, bytes, start);

    table_begin(input);
    table_feed(input, bytes + mark, start - mark);
    while (length > 0 && !input->error[0]) {
        length = pump_read(stream, fd, path, bytes, sizeof bytes);
        table_feed(input, bytes, length);
    }
    table_end(input);
}

int main(int argc, char **argv)
{
    program_begin(usage);
    pump stream = { .result_size = sizeof(outlier), .consume = print_outlier };
    table input = { .column_count = COLUMNS,
                    .delimiter = ',',
                    .on_header = print_header,
                    .on_row = send_row,
                    .context = &stream };
    thresholds limits = { .sigma = 4, .warmup = 10 };
    const char *path = parse_arguments(argc, argv, &input, &limits);
    const int fd = open_input(path);
    if (strcmp(path, "-") == 0)
        path = "standard input";

    rk_runtime *runtime = program_open(&outlier_actors, NULL);
    const rk_actor_opts opts = {
        .size = sizeof opts, .params = &limits, .params_size = sizeof limits, .keys = MAX_KEYS
    };
    rk_actor *zscore;
    must(rk_spawn(runtime, "zscore", &opts, &zscore));
    pump_open(&stream, zscore, zscore);
    must(rk_start(runtime));

    read_table(&input, &stream, fd, path);
    pump_finish(&stream); /* also after a bad row: the outliers before it stand */
    if (skipped > 0)
        note("skipped %" PRIu64 " row%s with an empty or missing value", skipped,
             skipped == 1 ? "" : "s");
    if (input.error[0])
        fail("%s: %s", path, input.error);
    return program_end();
}
