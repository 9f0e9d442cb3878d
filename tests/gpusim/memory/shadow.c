#include "memory/shadow.h"

#include "memory/ordering.h"

#include <string.h>

/* The cells are a cache: one that is evicted can hide a race, but never invent one. */
enum { CELL_COUNT = 1 << 19, WORD = 4, MAX_DELAY_BITS = 11 };

struct record {
    uint64_t time : 48;
    uint64_t bytes : 4; /* of the word; none if the record is empty */
    uint64_t scope : 2, size_bits : 3, is_write : 1;
    uint64_t delay_bits : 4; /* a write is late by two to this power, or 0 if it has arrived */
    uint32_t thread, line;
};

struct cell {
    uint64_t key;
    struct record write, others[2];
    uint8_t previous[WORD];
};

static _Alignas(64) struct cell cells[CELL_COUNT];
static uint64_t settled;

void shadow_settle(void)
{
    settled = machine.clock;
}

static inline struct cell *cell_of(uint64_t key)
{
    uint64_t word = key / WORD;
    struct cell *cell = &cells[(word + ((word >> 10) * 0x9e3779b97f4a7c15u >> 40)) % CELL_COUNT];
    if (cell->key != word)
        *cell = (struct cell){ .key = word };
    return cell;
}

static inline struct record record_of(const struct warp *warp, uint32_t lane,
                                      const struct instruction *in, uint64_t key, bool is_write)
{
    return (struct record){ .time = machine.clock,
                            .bytes = in->size < WORD ? (2u * in->size - 1) << key % WORD : 0xf,
                            .scope = in->scope,
                            .size_bits = __builtin_ctz(in->size),
                            .is_write = is_write,
                            .thread = warp->first_thread + lane,
                            .line = in->line };
}

static bool morally_strong(struct record a, struct record b)
{
    unsigned needed = a.thread >> THREAD_BITS == b.thread >> THREAD_BITS ? SCOPE_BLOCK : SCOPE_GPU;
    return a.scope >= needed && b.scope >= needed && a.size_bits == b.size_bits;
}

static struct text describe_access(struct record record)
{
    static const char *const strengths[] = { "plain", "cta-scope", "gpu-scope", "sys-scope" };
    struct text text;
    format_text(text.chars, sizeof text.chars, "%u-byte %s %s", 1u << record.size_bits,
                strengths[record.scope], record.is_write ? "write" : "read");
    return text;
}

static struct text describe_earlier(const struct grid *grid, struct record record)
{
    const struct module *module = grid->kernel->module;
    uint32_t block = ((record.thread >> THREAD_BITS) - grid->first_serial) % BLOCK_SERIALS;
    uint32_t thread = record.thread % (1 << THREAD_BITS);
    struct text text;
    format_text(text.chars, sizeof text.chars, "thread %u of another launch, PTX line %u", thread,
                record.line);
    for (uint32_t i = 0; block < grid->block_count && i < module->code_size; i++)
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

/* Says whether the two are concurrent, and reports them if they may not be. */
static inline bool check(const struct warp *warp, uint32_t lane, const struct instruction *in,
                         const struct place *place, struct record now, const struct record *earlier)
{
    if (!(earlier->bytes & now.bytes) ||
        (place->kind == PLACE_SHARED && earlier->time <= warp->block->started) ||
        happened_before(warp, lane, earlier->thread, earlier->time))
        return false;
    if (!morally_strong(now, *earlier) && settings.report_races)
        report_race(warp, lane, in, place, now, *earlier);
    return true;
}

/* The two places go to different warps where they can: lanes in step soon crowd out the rest. */
static inline void remember(struct cell *cell, struct record record)
{
    if (cell->others[0].thread / WARP_SIZE != record.thread / WARP_SIZE ||
        (cell->others[0].bytes && !cell->others[1].bytes))
        cell->others[1] = cell->others[0];
    cell->others[0] = record;
}

/* A store becomes visible to everyone at once, so no thread can see a word go backwards. */
static bool is_late(const struct warp *warp, uint32_t lane, struct record write)
{
    return write.delay_bits && machine.clock < write.time + ((uint64_t)1 << write.delay_bits) &&
           write.time > view_of(warp, lane);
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
            if (cell->others[i].is_write)
                check(warp, lane, in, place, now, &cell->others[i]);
        remember(cell, now);
        if (how == READ_LATEST)
            cell->write.delay_bits = 0;
        stale =
            stale && cell->write.time > settled &&
            (in->mode == LOAD_NON_COHERENT ? cell->write.time > warp->block->grid->started
                                           : concurrent && cell->write.size_bits == now.size_bits &&
                                                 is_late(warp, lane, cell->write));
        memcpy(previous + offset, cell->previous, WORD);
    }
    if (stale)
        memcpy(value, previous + place->key % WORD, in->size);
    return stale;
}

void shadow_write(const struct warp *warp, uint32_t lane, const struct instruction *in,
                  const struct place *place, bool may_be_late)
{
    struct record now = record_of(warp, lane, in, place->key, true);
    if (may_be_late && in->scope != SCOPE_NONE && place->kind == PLACE_DEVICE)
        now.delay_bits = random_below(&machine.random, MAX_DELAY_BITS + 1);
    for (unsigned offset = 0; offset < in->size; offset += WORD) {
        struct cell *cell = cell_of(place->key + offset);
        check(warp, lane, in, place, now, &cell->write);
        for (size_t i = 0; i < COUNT_OF(cell->others); i++)
            check(warp, lane, in, place, now, &cell->others[i]);
        if (cell->write.bytes & ~now.bytes)
            remember(cell, cell->write);
        cell->write = now;
        if (place->kind == PLACE_DEVICE)
            memcpy(cell->previous, place->memory + offset - place->key % WORD, WORD);
    }
}
