#include "memory/shadow.h"

#include "base/pages.h"
#include "memory/ordering.h"

#include <string.h>

/* The cells are a cache: one that is evicted can hide a race, but never invent one. */
enum { CELL_COUNT = 1 << 19, WORD = 4, MAX_DELAY_BITS = 11, MOST_HOST_READS = 32 };

/* Packed by hand, as gcc assembles bit-fields in memory and that doubles the cost of an access. */
struct record {
    uint64_t fields;
    uint32_t thread, line;
};

/* Where each field begins; it ends where the next does. */
enum {
    AT_BYTES = 0, /* which of the word's; none if the record is empty */
    AT_SCOPE = 4,
    AT_SIZE = 6, /* a power of two */
    AT_WRITE = 9,
    AT_DELAY = 10, /* a write is late by two to this power, or 0 if it has arrived */
    AT_TIME = 14,
};
#define MASK(from, to) (((uint64_t)1 << (to)) - ((uint64_t)1 << (from)))
#define FIELD(record, from, to) (((record).fields & MASK(from, to)) >> (from))
#define BYTES(record) FIELD(record, AT_BYTES, AT_SCOPE)
#define SCOPE(record) FIELD(record, AT_SCOPE, AT_SIZE)
#define SIZE_BITS(record) FIELD(record, AT_SIZE, AT_WRITE)
#define IS_WRITE(record) FIELD(record, AT_WRITE, AT_DELAY)
#define DELAY_BITS(record) FIELD(record, AT_DELAY, AT_TIME)
#define TIME(record) ((record).fields >> AT_TIME)

struct cell {
    uint64_t key;
    struct record write, others[3];
    uint8_t previous[WORD];
};

static void *cells[PAGES_FOR(CELL_COUNT, struct cell)];
static uint64_t settled;

void shadow_settle(void)
{
    settled = machine.clock;
}

static inline struct cell *cell_of(uint64_t key)
{
    uint64_t word = key / WORD;
    size_t index = (word + ((word >> 10) * 0x9e3779b97f4a7c15u >> 40)) % CELL_COUNT;
    struct cell *cell = paged_element(cells, index, sizeof *cell);
    if (cell->key != word)
        *cell = (struct cell){ .key = word };
    return cell;
}

static inline struct record record_of(const struct warp *warp, uint32_t lane,
                                      const struct instruction *in, uint64_t key, bool is_write)
{
    uint64_t bytes = in->size < WORD ? (2u * in->size - 1) << key % WORD : 0xf;
    return (struct record){ bytes << AT_BYTES | in->scope << AT_SCOPE |
                                __builtin_ctz(in->size) << AT_SIZE | is_write << AT_WRITE |
                                machine.clock << AT_TIME,
                            warp->first_thread + lane, in->line };
}

static bool morally_strong(struct record a, struct record b)
{
    unsigned needed =
        a.thread >> THREAD_BITS == b.thread >> THREAD_BITS ? SCOPE_BLOCK
        : settings.devices == 1 || device_of_thread(a.thread) == device_of_thread(b.thread)
            ? SCOPE_GPU
            : SCOPE_SYSTEM;
    return SCOPE(a) >= needed && SCOPE(b) >= needed && SIZE_BITS(a) == SIZE_BITS(b);
}

static struct text describe_access(struct record record)
{
    static const char *const strengths[] = { "plain", "cta-scope", "gpu-scope", "sys-scope" };
    struct text text;
    format_text(text.chars, sizeof text.chars, "%u-byte %s %s", 1u << SIZE_BITS(record),
                strengths[SCOPE(record)], IS_WRITE(record) ? "write" : "read");
    return text;
}

static struct text describe_earlier(const struct grid *grid, struct record record)
{
    const struct module *module = grid->kernel->module;
    uint32_t block =
        ((record.thread >> THREAD_BITS) + serials_of_each_device() - grid->first_serial) %
        serials_of_each_device();
    uint32_t thread = record.thread % (1 << THREAD_BITS);
    struct text text;
    const bool is_near = device_of_thread(record.thread) == grid->device;
    format_text(text.chars, sizeof text.chars, "thread %u of another %s, PTX line %u", thread,
                is_near ? "launch" : "device", record.line);
    for (uint32_t i = 0; is_near && block < grid->block_count && i < module->code_size; i++)
        if (module->code[i].line == record.line)
            format_text(text.chars, sizeof text.chars, "thread %u of block %u, %s", thread, block,
                        describe_place(module, &module->code[i]).chars);
    return text;
}

static __attribute__((noinline)) _Noreturn void
report_race(const struct warp *warp, uint32_t lane, const struct instruction *in,
            const struct place *place, struct record now, struct record earlier)
{
    bool shared = place->kind == PLACE_SHARED;
    die("data race on %s memory at %#lx\n  %s by %s\n  is not ordered after the %s by %s\n"
        "  with GPUSIM_SEED=%lu",
        shared                      ? "shared"
        : place->kind == PLACE_HOST ? "mapped host"
                                    : "device",
        shared ? (uint32_t)place->key : place->key, describe_access(now).chars,
        describe_thread(warp, lane, in).chars, describe_access(earlier).chars,
        describe_earlier(warp->block->grid, earlier).chars, settings.seed);
}

/* What settles most cases, whichever lane asks. */
static ALWAYS_INLINE bool is_behind_block(const struct block *block, const struct place *place,
                                          struct record now, const struct record *earlier)
{
    return !(BYTES(*earlier) & BYTES(now)) || block_knows(block, earlier->thread, TIME(*earlier)) ||
           (place->kind == PLACE_SHARED && TIME(*earlier) <= block->started);
}

static __attribute__((noinline)) bool check_lane(const struct warp *warp, uint32_t lane,
                                                 const struct instruction *in, struct place place,
                                                 struct record now, const struct record *earlier)
{
    if (happened_before(warp, lane, earlier->thread, TIME(*earlier)))
        return false;
    if (!morally_strong(now, *earlier) && settings.report_races)
        report_race(warp, lane, in, &place, now, *earlier);
    return true;
}

/* Says whether the two are concurrent, and reports them if they may not be. */
static ALWAYS_INLINE bool check(const struct warp *warp, uint32_t lane,
                                const struct instruction *in, const struct place *place,
                                struct record now, const struct record *earlier)
{
    return earlier->thread != now.thread && !is_behind_block(warp->block, place, now, earlier) &&
           check_lane(warp, lane, in, *place, now, earlier);
}

/* The first two places go to different warps where they can: lanes in step soon crowd out the rest.
 * The third keeps another lane's read when one lane reads again, as it does in `word += 1`. */
static inline void remember(struct cell *cell, struct record record)
{
    if (cell->others[0].thread / WARP_SIZE != record.thread / WARP_SIZE ||
        (BYTES(cell->others[0]) && !BYTES(cell->others[1])))
        cell->others[1] = cell->others[0];
    else if (cell->others[0].thread != record.thread)
        cell->others[2] = cell->others[0];
    cell->others[0] = record;
}

/* A store becomes visible to everyone at once, so no thread can see a word go backwards. */
static bool is_late(const struct warp *warp, uint32_t lane, struct record write)
{
    return DELAY_BITS(write) && machine.clock < TIME(write) + ((uint64_t)1 << DELAY_BITS(write)) &&
           TIME(write) > view_of(warp, lane);
}

bool shadow_read(const struct warp *warp, uint32_t lane, const struct instruction *in,
                 const struct place *place, enum shadow_read how, uint64_t value[2])
{
    struct record now = record_of(warp, lane, in, place->key, false);
    bool stale = how == READ_MAYBE_STALE && place->kind == PLACE_DEVICE && !machine.is_tracing;
    uint8_t previous[2 * sizeof *value];
    for (unsigned offset = 0; offset < in->size; offset += WORD) {
        struct cell *cell = cell_of(place->key + offset);
        bool concurrent = check(warp, lane, in, place, now, &cell->write);
        for (size_t i = 0; i < COUNT_OF(cell->others); i++)
            if (IS_WRITE(cell->others[i]))
                check(warp, lane, in, place, now, &cell->others[i]);
        remember(cell, now);
        if (how == READ_LATEST)
            cell->write.fields &= ~MASK(AT_DELAY, AT_TIME);
        stale = stale && TIME(cell->write) > settled &&
                (in->mode == LOAD_NON_COHERENT
                     ? TIME(cell->write) > warp->block->grid->started
                     : concurrent && SIZE_BITS(cell->write) == SIZE_BITS(now) &&
                           is_late(warp, lane, cell->write));
        memcpy(previous + offset, cell->previous, WORD);
    }
    if (stale)
        memcpy(value, previous + place->key % WORD, in->size);
    return stale;
}

void shadow_read_plain(const struct warp *warp, uint32_t lane, const struct instruction *in,
                       const struct place *place)
{
    struct record now = record_of(warp, lane, in, place->key, false);
    for (unsigned offset = 0; offset < in->size; offset += WORD) {
        struct cell *cell = cell_of(place->key + offset);
        check(warp, lane, in, place, now, &cell->write);
        for (size_t i = 0; i < COUNT_OF(cell->others); i++)
            if (IS_WRITE(cell->others[i]))
                check(warp, lane, in, place, now, &cell->others[i]);
        remember(cell, now);
    }
}

/* Lanes that know the same get the same answer, bar the one that made the earlier access. */
static inline void check_lanes(const struct warp *warp, uint32_t lanes,
                               const struct instruction *in, const struct place *place,
                               struct record now, const struct record *earlier)
{
    if (is_behind_block(warp->block, place, now, earlier))
        return;
    const struct knowledge *enough = NULL;
    FOR_LANES(lane, lanes) {
        now.thread = warp->first_thread + lane;
        if (now.thread != earlier->thread && (!enough || warp->threads[lane].known != enough) &&
            !check_lane(warp, lane, in, *place, now, earlier))
            enough = warp->threads[lane].known;
    }
}

void shadow_read_together(const struct warp *warp, uint32_t lanes, uint32_t first, uint32_t last,
                          const struct instruction *in, const struct place *place)
{
    struct record now = record_of(warp, first, in, place->key, false), final = now;
    final.thread = warp->first_thread + last;
    for (unsigned offset = 0; offset < in->size; offset += WORD) {
        struct cell *cell = cell_of(place->key + offset);
        check_lanes(warp, lanes, in, place, now, &cell->write);
        for (size_t i = 0; i < COUNT_OF(cell->others); i++)
            if (IS_WRITE(cell->others[i]))
                check_lanes(warp, lanes, in, place, now, &cell->others[i]);
        /* The lanes between would only take each other's place. */
        remember(cell, now);
        if (last != first)
            remember(cell, final);
    }
}

static struct {
    uintptr_t start, size;
} read_by_host[MOST_HOST_READS];
static size_t host_read_count;

void shadow_declare_host_reads(const void *memory, uint64_t bytes)
{
    if (!memory) {
        host_read_count = 0;
        return;
    }
    if (host_read_count == MOST_HOST_READS)
        die("gpusim_host_reads: at most %d ranges can be declared", MOST_HOST_READS);
    read_by_host[host_read_count].start = (uintptr_t)memory;
    read_by_host[host_read_count++].size = bytes;
}

static bool is_read_by_host(const uint8_t *memory)
{
    for (size_t at = 0; at < host_read_count; at++)
        if ((uintptr_t)memory - read_by_host[at].start < read_by_host[at].size)
            return true;
    return false;
}

static void check_host_read(const struct warp *warp, uint32_t lane, const struct instruction *in,
                            const struct place *place, struct record now, struct record earlier)
{
    if (BYTES(earlier) & BYTES(now) && TIME(earlier) > view_of(warp, lane) && settings.report_races)
        die("data race on mapped host memory at %#lx\n  %s by %s\n"
            "  is not ordered after the host's read of the %s by %s\n  with GPUSIM_SEED=%lu",
            place->key, describe_access(now).chars, describe_thread(warp, lane, in).chars,
            describe_access(earlier).chars, describe_earlier(warp->block->grid, earlier).chars,
            settings.seed);
}

void shadow_write(const struct warp *warp, uint32_t lane, const struct instruction *in,
                  const struct place *place, bool may_be_late)
{
    struct record now = record_of(warp, lane, in, place->key, true);
    if (may_be_late && in->scope != SCOPE_NONE && place->kind == PLACE_DEVICE)
        now.fields |= random_below(&machine.random, MAX_DELAY_BITS + 1) << AT_DELAY;
    for (unsigned offset = 0; offset < in->size; offset += WORD) {
        struct cell *cell = cell_of(place->key + offset);
        check(warp, lane, in, place, now, &cell->write);
        for (size_t i = 0; i < COUNT_OF(cell->others); i++)
            check(warp, lane, in, place, now, &cell->others[i]);
        if (place->kind == PLACE_HOST && is_read_by_host(place->memory + offset))
            check_host_read(warp, lane, in, place, now, cell->write);
        if (BYTES(cell->write) & ~BYTES(now))
            remember(cell, cell->write);
        cell->write = now;
        if (place->kind == PLACE_DEVICE)
            memcpy(cell->previous, place->memory + offset - place->key % WORD, WORD);
    }
}
