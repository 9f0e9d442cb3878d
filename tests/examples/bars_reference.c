#include "bars_reference.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Times are in tenths of a second, so that many are the same. Sizes are in hundredths. */
enum { KEYS = 12, WINDOW = 25, LATENESS = 8, DISORDER = 12, TOP = 3, ROWS_IN_TENTH = 4 };

typedef struct cell {
    long first, last, open, high, low, close, volume, count;
} cell;

bool is_on_gpu(void)
{
    const char *backend = getenv("RK_BACKEND");
    return backend && strcmp(backend, "cuda") == 0;
}

static long below(long bound)
{
    return (long)(random_unit() * (double)bound);
}

static void add_row(cell *bar, long time, long price, long size)
{
    if (!bar->count++)
        *bar = (cell){ time, time, price, price, price, price, .count = 1 };
    if (time < bar->first) {
        bar->first = time;
        bar->open = price;
    }
    if (time >= bar->last) {
        bar->last = time;
        bar->close = price;
    }
    bar->high = price > bar->high ? price : bar->high;
    bar->low = price < bar->low ? price : bar->low;
    bar->volume += size;
}

static double hundredths(long count)
{
    return (double)count / 100;
}

/* The feeds differ in the order of their columns, their times, their quotes and their line ends. */
static void write_row(FILE *file, int feed, long time, long key, long price, long size)
{
    char date[32];
    struct tm parts;
    strftime(date, sizeof date, "%FT%T", gmtime_r(&(time_t){ time / 10 + 3600 }, &parts));
    if (feed == 0)
        fprintf(file, "%ld.%ld,%c,%.2f,%g\n", time / 10, time % 10, (int)('A' + key),
                hundredths(price), hundredths(size));
    else
        fprintf(file, "%.2e,%s,%c , %g,%s.%ld+01:00\r\n", hundredths(size),
                below(4) ? "" : "\"two,\n\"\"lines\"\"\"", (int)('A' + key), hundredths(price),
                date, time % 10);
}

static size_t write_feed(int feed, size_t rows, cell *cells)
{
    FILE *file = fopen(feed ? "b.csv" : "a.csv", "w");
    size_t late = 0;
    cr_assert(file);
    fputs(feed ? "\xEF\xBB\xBFs,note,k,p,t\r\n" : "t,k,p,s\n", file);
    for (long row = 0, newest = 0; row < (long)rows; row++) {
        const long time = labs(row / ROWS_IN_TENTH - below(DISORDER)), key = below(KEYS);
        const long price = below(20000) - 1000, size = 10 * (below(9) - 3);
        write_row(file, feed, time, key, price, size);
        if (time < newest - LATENESS)
            late++;
        else
            add_row(&cells[time / WINDOW * KEYS + key], time, price, size);
        newest = time > newest ? time : newest;
    }
    cr_assert(fclose(file) == 0);
    return late;
}

/* It uses up the window's cells. */
static void print_window(FILE *bars, FILE *ranks, double start, cell *cells)
{
    for (int rank = 1;; rank++) {
        cell *best = NULL;
        for (cell *bar = cells; bar < cells + KEYS; bar++)
            best = bar->count && (!best || bar->volume > best->volume) ? bar : best;
        if (!best)
            return;
        const int key = 'A' + (int)(best - cells);
        fprintf(bars, "%c,%.9g,%g,%g,%g,%g,%g,%ld\n", key, start, hundredths(best->open),
                hundredths(best->high), hundredths(best->low), hundredths(best->close),
                hundredths(best->volume), best->count);
        if (rank <= TOP)
            fprintf(ranks, "%.9g,%d,%c,%g\n", start, rank, key, hundredths(best->volume));
        best->count = 0;
    }
}

bars_result write_feeds(size_t rows)
{
    const size_t windows = rows / ROWS_IN_TENTH / WINDOW + 2;
    cell *cells = keep(calloc(windows * KEYS, sizeof *cells));
    bars_result result = { .late = write_feed(0, rows, cells) };
    result.late += write_feed(1, rows, cells);
    size_t sizes[2];
    FILE *bars = open_memstream(&result.bars, &sizes[0]);
    FILE *ranks = open_memstream(&result.ranks, &sizes[1]);
    cr_assert(bars && ranks && result.late > 1);
    fputs("key,start,open,high,low,close,volume,count\n", bars);
    fputs("start,rank,key,volume\n", ranks);
    for (size_t window = 0; window < windows; window++)
        print_window(bars, ranks, (double)(window * WINDOW) / 10, cells + window * KEYS);
    cr_assert(fclose(bars) == 0 && fclose(ranks) == 0);
    result.bars = sorted_lines(keep(result.bars));
    keep(result.ranks);
    return result;
}

static int compare_lines(const void *one, const void *other)
{
    return strcmp(*(char *const *)one, *(char *const *)other);
}

char *sorted_lines(const char *text)
{
    const size_t count = count_lines(text);
    char *rest = format("%s", text), *sorted = format("%s", text), *to = sorted;
    char **lines = keep(calloc(count + 1, sizeof *lines));
    cr_assert(count > 0);
    for (size_t at = 0; at < count; at++)
        lines[at] = strsep(&rest, "\n");
    qsort(lines + 1, count - 1, sizeof *lines, compare_lines);
    for (size_t at = 0; at < count; at++) {
        to = mempcpy(to, lines[at], strlen(lines[at]));
        *to++ = '\n';
    }
    return sorted;
}

static void expect_text(const char *path, const char *got, const char *expected)
{
    size_t at = 0;
    while (got[at] && got[at] == expected[at])
        at++;
    cr_assert(got[at] == expected[at], "%s has '%.60s' at byte %zu, and not '%.60s'", path,
              got + at, at, expected + at);
}

void expect_bars(const outcome *result, const bars_result *expected)
{
    expect_failed(result, 1, format(": %zu late rows were left out", expected->late));
    expect_text("out.csv", sorted_lines(read_file("out.csv", NULL)), expected->bars);
    expect_text("top.csv", read_file("top.csv", NULL), expected->ranks);
}
