#include "memory/bus.h"

#include "base/pages.h"
#include "memory/ordering.h"

#include <string.h>

enum { PIECE = sizeof(bus_piece), COPY_COUNT = 1 << 16, MAX_IN_FLIGHT = 4096, READ_AHEAD = 512 };
#define WITHHELD UINT64_MAX

struct store {
    uint64_t value[2];
    uint8_t *memory; /* null once it has arrived */
    struct copy *copy;
    struct store *next; /* to the same piece, or spare */
    uint64_t time, due_ns;
    uint32_t thread;
    uint16_t bytes;
    uint8_t size, device;
};

/* A GPU's copy of one piece. It only moves forward in time, which keeps each word coherent.
 * Host stores are seen in order, so whoever acquires a value may see nothing older than the time
 * when that value was first copied. */
struct copy {
    bus_piece data;
    uint64_t address;
    uint64_t taken, changed; /* `taken` is 0 if there is no copy yet */
    struct knowledge *known; /* to the host, when it changed */
    struct store *stores;
    uint16_t polled, news; /* bytes that a strong load has read, and those changed since */
};

static void *copies[MAX_DEVICES][PAGES_FOR(COPY_COUNT, struct copy)];
static struct store store_pool[MAX_IN_FLIGHT], *spare_stores, *in_flight[MAX_IN_FLIGHT];
static uint32_t pool_used, in_flight_count;
static uint64_t likely_next[MAX_DEVICES][16];

static void unlink_store(struct store *store)
{
    struct store **link = &store->copy->stores;
    while (*link != store)
        link = &(*link)->next;
    *link = store->next;
    store->memory = NULL;
}

static void deliver(struct store *store)
{
    volatile void *to = store->memory;
    __atomic_thread_fence(__ATOMIC_RELEASE);
    switch (store->size) {
    case 1:
        *(volatile uint8_t *)to = store->value[0];
        break;
    case 2:
        *(volatile uint16_t *)to = store->value[0];
        break;
    case 4:
        *(volatile uint32_t *)to = store->value[0];
        break;
    case 8:
        *(volatile uint64_t *)to = store->value[0];
        break;
    default: {
        bus_piece piece;
        memcpy(&piece, store->value, sizeof piece);
        *(volatile bus_piece *)to = piece;
    }
    }
    unlink_store(store);
}

static void deliver_overlapping(struct copy *copy, uint16_t bytes)
{
    for (struct store *store = copy->stores, *next; store; store = next) {
        next = store->next;
        if (store->bytes & bytes)
            deliver(store);
    }
}

static void sweep(int device, uint64_t due_ns, const struct knowledge *released)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < in_flight_count; i++) {
        struct store *store = in_flight[i];
        if (store->memory && (device == EVERY_DEVICE || store->device == device) &&
            (store->due_ns <= due_ns ||
             (store->due_ns != WITHHELD && knowledge_covers(released, store->thread, store->time))))
            deliver(store);
        if (store->memory) {
            in_flight[kept++] = store;
        } else {
            store->next = spare_stores;
            spare_stores = store;
        }
    }
    in_flight_count = kept;
}

void bus_deliver_due(void)
{
    sweep(EVERY_DEVICE, machine.now_ns, NULL);
}

void bus_deliver_known(int device, const struct knowledge *released)
{
    sweep(device, 0, released);
}

void bus_deliver_all(int device)
{
    sweep(device, WITHHELD - 1, NULL);
}

void bus_withhold(int device, bool withhold)
{
    for (uint32_t i = 0; i < in_flight_count; i++)
        if (in_flight[i]->device == device)
            in_flight[i]->due_ns = withhold ? WITHHELD : 1;
}

void bus_lose_some(int device)
{
    for (uint32_t i = 0; i < in_flight_count; i++)
        if (in_flight[i]->memory && in_flight[i]->device == device && one_in(&machine.random, 2))
            unlink_store(in_flight[i]);
    sweep(device, WITHHELD, NULL);
}

static struct copy *slot_of(int device, uint64_t address)
{
    size_t index = (address / PIECE + ((address >> 16) * 0x9e3779b97f4a7c15u >> 40)) % COPY_COUNT;
    return paged_element(copies[device], index, sizeof(struct copy));
}

static struct copy *copy_of(int device, uint64_t address)
{
    struct copy *copy = slot_of(device, address);
    if (copy->address != address - address % PIECE) {
        deliver_overlapping(copy, UINT16_MAX);
        copy->address = address - address % PIECE;
        copy->taken = copy->polled = copy->news = 0;
    }
    return copy;
}

static void refresh(struct copy *copy, const uint8_t *memory)
{
    deliver_overlapping(copy, UINT16_MAX);
    bus_piece data = bus_peek(memory - (uintptr_t)memory % PIECE), difference = data ^ copy->data;
    uint64_t halves[2];
    memcpy(halves, &difference, sizeof halves);
    if (halves[0] || halves[1] || !copy->taken) {
        for (int byte = 0; copy->polled && byte < PIECE; byte++)
            copy->news |= (difference[byte] != 0) << byte & copy->polled;
        copy->data = data;
        copy->changed = machine.clock;
        knowledge_assign(&copy->known, known_to_host);
    }
    copy->taken = machine.clock++;
}

static uint16_t bytes_of(uint64_t address, unsigned size)
{
    return low_bits(size) << address % PIECE;
}

/* A strong load must see a change in the end; a plain one need not. */
static bool chooses_fresh(const struct instruction *in)
{
    if (machine.is_tracing)
        return true;
    if (in->scope == SCOPE_NONE)
        return in->mode != LOAD_NON_COHERENT && one_in(&machine.random, 8);
    return one_in(&machine.random, 2);
}

void bus_read(struct warp *warp, uint32_t lane, const struct instruction *in,
              const struct place *place, uint64_t value[2])
{
    struct copy *copy = copy_of(device_of(warp), place->key);
    uint64_t oldest =
        in->mode == LOAD_NON_COHERENT ? warp->block->grid->started : view_of(warp, lane);
    if (copy->taken < oldest || chooses_fresh(in))
        refresh(copy, place->memory);
    load_scalar(value, (const uint8_t *)&copy->data + place->key % PIECE, in->size);
    uint16_t bytes = bytes_of(place->key, in->size);
    if (!machine.fault_clock_runs && in->acquires)
        onset_acquired(warp, place->key, is_clock_reading(value[0], in->size));
    else if (!machine.fault_clock_runs && !(copy->polled & bytes))
        onset_touched(warp, place->key);
    if (in->scope == SCOPE_NONE)
        return;
    if (copy->news & bytes && !is_clock_reading(value[0], in->size)) {
        warp_worked(warp);
        onset_saw_change(warp);
    }
    copy->news &= ~bytes;
    copy->polled |= bytes;
    ordering_read_from_host(warp, lane, in, copy->known, copy->changed);
}

/* Mostly short, but sometimes long enough for a host thread that is not running to look. */
static uint64_t store_delay_ns(void)
{
    uint32_t odds = random_below(&machine.random, 256);
    uint32_t longest = odds < 128 ? 2000 : odds < 224 ? 30000 : odds < 255 ? 300000 : 2000000;
    return random_below(&machine.random, longest);
}

static bool changes_memory(const struct place *place, const uint64_t value[2], unsigned size)
{
    bus_piece old = bus_peek(place->memory - place->key % PIECE);
    return memcmp((const uint8_t *)&old + place->key % PIECE, value, size) != 0;
}

void bus_write(struct warp *warp, uint32_t lane, const struct instruction *in,
               const struct place *place, const uint64_t value[2])
{
    if (in_flight_count == MAX_IN_FLIGHT) {
        for (uint32_t i = 0; i < MAX_IN_FLIGHT / 2; i++)
            in_flight[i]->due_ns = 0;
        bus_deliver_due();
    }
    struct copy *copy = copy_of(device_of(warp), place->key);
    uint16_t bytes = bytes_of(place->key, in->size);
    deliver_overlapping(copy, bytes);
    if (!machine.fault_clock_runs && changes_memory(place, value, in->size))
        onset_touched(warp, place->key);
    struct store *store = spare_stores ? spare_stores : &store_pool[pool_used++];
    spare_stores = store->next;
    *store = (struct store){ .value = { value[0], value[1] },
                             .memory = place->memory,
                             .copy = copy,
                             .next = copy->stores,
                             .time = machine.clock,
                             .due_ns = machine.now_ns + store_delay_ns(),
                             .thread = warp->first_thread + lane,
                             .bytes = bytes,
                             .size = in->size,
                             .device = device_of(warp) };
    in_flight[in_flight_count++] = copy->stores = store;
    /* So the next load delivers it, and does not take it for news from the host. */
    copy->taken = 0;
    store_scalar((uint8_t *)&copy->data + place->key % PIECE, value, in->size);
}

static void copy_early(int device, uint64_t address, uint64_t view)
{
    const struct range *range = range_holding(address, 1);
    if (!range || !range->is_host || !range_is_for(range, device))
        return;
    uint64_t end = smaller(address + READ_AHEAD, range->address + range->size);
    for (; address < end; address += PIECE) {
        const struct copy *slot = slot_of(device, address);
        bool is_ours = slot->address == address - address % PIECE;
        if (!slot->stores && (is_ours ? slot->taken < view : !slot->polled))
            refresh(copy_of(device, address), range->memory + (address - range->address));
    }
}

/* Somewhere in the range, and more often near its start. */
static uint64_t somewhere_in(uint64_t address)
{
    const struct range *range = range_holding(address, 1);
    if (!range)
        return 0;
    uint64_t reach = smaller(range->size, (uint64_t)1 << random_below(&machine.random, 20));
    return range->address + random_below(&machine.random, reach);
}

static uint64_t some_parameter(const struct grid *grid)
{
    uint32_t count = grid->kernel->parameter_bytes / sizeof(uint64_t);
    uint64_t word = 0;
    if (count > 0)
        memcpy(&word, grid->parameters + sizeof word * random_below(&machine.random, count),
               sizeof word);
    return word;
}

/* Without this, the first load of an address could never be stale. */
void bus_read_ahead(const struct warp *warp, uint32_t lane, uint64_t address, bool was_fruitless)
{
    uint64_t *remembered =
        &likely_next[device_of(warp)][random_below(&machine.random, COUNT_OF(*likely_next))];
    if (!was_fruitless)
        *remembered = address + PIECE;
    if (machine.is_tracing || !one_in(&machine.random, 4))
        return;
    uint32_t guess = was_fruitless ? random_below(&machine.random, 4) : 0;
    copy_early(device_of(warp),
               guess < 2    ? *remembered
               : guess == 2 ? somewhere_in(address)
                            : somewhere_in(some_parameter(warp->block->grid)),
               view_of(warp, lane));
}
