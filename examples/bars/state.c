#include "state.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "numbers.h"
#include "program.h"
#include "times.h"

#define OPTIONS_FILE "options"

static char *describe_options(const arguments *args)
{
    char window[NUMBER_ROOM], lateness[NUMBER_ROOM], *text;
    *put_seconds(window, args->window_ns) = 0;
    *put_seconds(lateness, args->lateness_ns) = 0;
    if (asprintf(&text,
                 "%zu feed%s, --time '%s' --key '%s' --price '%s' --size '%s' --window %s "
                 "--lateness %s --top %" PRIu64 " --delimiter '%c' --skip %" PRIu64 "\n",
                 args->feed_count, args->feed_count == 1 ? "" : "s", args->columns[TIME],
                 args->columns[KEY], args->columns[PRICE], args->columns[SIZE], window, lateness,
                 args->top, args->delimiter, args->title_lines) < 0)
        fail("out of memory for the options");
    return text;
}

/* Saving the first snapshot syncs the folder, and with that the name of this file. */
static bool write_options(int folder, const char *options)
{
    const int fd = openat(folder, OPTIONS_FILE, O_WRONLY | O_CREAT | O_TRUNC, 0666);
    return fd >= 0 && dprintf(fd, "%s", options) >= 0 && fsync(fd) == 0 && close(fd) == 0;
}

static bool compare_options(const arguments *args, int folder, const char *options)
{
    const int fd = openat(folder, OPTIONS_FILE, O_RDONLY);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    char *noted = NULL;
    size_t capacity = 0;
    errno = file ? ENODATA : errno;
    const ssize_t length = file ? getdelim(&noted, &capacity, 0, file) : -1;
    if (length > 0 && strcmp(noted, options) != 0)
        fail("%s is the state of a run with other options; give those, or remove it to start "
             "afresh. That run had %.*s",
             args->state, (int)length - 1, noted);
    free(noted);
    return length > 0 && fclose(file) == 0;
}

void state_check_options(const arguments *args)
{
    char *options = describe_options(args);
    const int folder = open(args->state, O_RDONLY | O_DIRECTORY);
    const bool is_used = folder >= 0 && faccessat(folder, RK_SNAPSHOT_FILE, F_OK, 0) == 0;
    if (folder < 0 || !(is_used ? compare_options(args, folder, options)
                                : errno == ENOENT && write_options(folder, options)))
        fail("cannot use %s/" OPTIONS_FILE ": %s", args->state, strerror(errno));
    (void)close(folder); /* it was only read */
    free(options);
}
