#include "trace.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "fail.h"

#define CAUSE_TEXT(name) #name,
static const char *const causes[] = { CAUSES(CAUSE_TEXT) };

static struct entry {
    int64_t time;
    const struct instruction *in;
    uint32_t block, warp, pc, lanes, stalls[CAUSE_COUNT];
    bool replies;
} * entries;
static size_t count;
static bool is_recording;

void trace_begin(void)
{
    is_recording = true;
}

void trace_instruction(const struct warp *warp, const struct instruction *in, uint32_t lanes)
{
    if (!is_recording)
        return;
    entries = grow(entries, count, sizeof *entries);
    entries[count] =
        (struct entry){ gpu.now, in, warp->block->number, warp->number, warp->pc, lanes };
    memcpy(entries[count++].stalls, warp->stalls, sizeof warp->stalls);
}

void trace_reply(void)
{
    if (count)
        entries[count - 1].replies = true;
}

static int by_warp(const void *one, const void *other)
{
    const struct entry *a = one, *b = other;
    return a->block != b->block ? (int)(a->block - b->block)
           : a->warp != b->warp ? (int)(a->warp - b->warp)
                                : (a->time > b->time) - (a->time < b->time);
}

static void print_stalls(const uint32_t *stalls)
{
    int width = 0;
    for (int cause = 0; cause < CAUSE_COUNT; cause++)
        if (stalls[cause])
            width += printf(" %s=%u", causes[cause], stalls[cause]);
    printf("%*s", width < 30 ? 30 - width : 0, "");
}

void trace_print(int64_t from, int64_t to)
{
    size_t kept = 0;
    for (size_t at = 0; at < count; at++)
        if (entries[at].time >= from && entries[at].time <= to)
            entries[kept++] = entries[at];
    if (kept)
        qsort(entries, kept, sizeof *entries, by_warp);
    puts("block.warp, cycle, address, lanes, estimated cycles waited before it, instruction, "
         "source");
    uint32_t totals[CAUSE_COUNT] = { 0 }, instructions = 0;
    for (const struct entry *entry = entries; entry < entries + kept; entry++) {
        printf("b%u.w%u %6" PRId64 " %05x %08x", entry->block, entry->warp, entry->time - from,
               entry->pc * INSTRUCTION_BYTES, entry->lanes);
        print_stalls(entry->stalls);
        printf(" %-52s %s%s\n", entry->in->text, entry->in->source, entry->replies ? " REPLY" : "");
        instructions++;
        for (int cause = 0; cause < CAUSE_COUNT; cause++)
            totals[cause] += entry->stalls[cause];
        if (entry + 1 < entries + kept && entry[1].block == entry->block &&
            entry[1].warp == entry->warp)
            continue;
        printf("b%u.w%u TOTAL %u instructions:", entry->block, entry->warp, instructions);
        print_stalls(totals);
        putchar('\n');
        memset(totals, 0, sizeof totals);
        instructions = 0;
    }
    free(entries);
    entries = NULL;
    count = 0;
    is_recording = false;
}
