/* Loads, stores, atomics and fences. L1 only saves time here, and never holds stale data. */
#include <string.h>

#include "fail.h"
#include "machine.h"
#include "path.h"
#include "spaces.h"

enum { SHARED_BANKS = 32, SECTORS_OF_LINE = 4, SHARED_ADDRESS_BITS = 0xffffff };

/* What one instruction touches. */
struct access {
    uint32_t size, lanes_in[HOST + 1];
    unsigned char *at[LANES];
};

static uint32_t size_of(const struct instruction *in)
{
    return HAS(128)                          ? 16
           : HAS(64) || HAS(U64) || HAS(S64) ? 8
           : HAS(U16) || HAS(S16)            ? 2
           : HAS(U8) || HAS(S8)              ? 1
                                             : 4;
}

static uint64_t address_of(const struct warp *warp, const struct address *address, int lane,
                           bool is_narrow)
{
    uint64_t sum = address->offset;
    for (const struct operand *term = address->terms; term < address->terms + 2; term++)
        sum += is_narrow || term->narrow ? get(warp, term, lane) * later(term->scale, 1)
                                         : (int64_t)get_pair(warp, term, lane);
    return sum;
}

static enum space generic_space(uint64_t address)
{
    return address >> 32 == SHARED_WINDOW  ? SHARED
           : address >> 32 == LOCAL_WINDOW ? LOCAL
                                           : space_of(address);
}

/* `named` is NOWHERE for a generic or global address. */
static struct access locate(struct warp *warp, const struct instruction *in, uint32_t lanes,
                            const struct address *address, enum space named)
{
    struct access access = { .size = size_of(in) };
    EACH_LANE(lane, lanes) {
        uint64_t where = address_of(warp, address, lane, named),
                 offset = where & SHARED_ADDRESS_BITS;
        enum space space = named ? named : generic_space(where);
        if (!space || where % access.size || (space == SHARED && offset >= SHARED_BYTES) ||
            (space == LOCAL && offset >= LOCAL_BYTES))
            fail_at(warp, in, "an address is misaligned or outside the GPU's memory");
        if (space == LOCAL && !warp->local)
            warp->local = allocate(LANES, LOCAL_BYTES);
        access.lanes_in[space] |= 1u << lane;
        access.at[lane] = space == SHARED  ? warp->block->shared + offset
                          : space == LOCAL ? warp->local + lane * LOCAL_BYTES + offset
                                           : (unsigned char *)where;
    }
    return access;
}

static enum space named_space(const struct instruction *in)
{
    const char *name = in->opcode->name;
    char last = name[strlen(name) - 1];
    return last == 'S' ? SHARED : last == 'L' ? LOCAL : NOWHERE;
}

/* Lists the different units of `size` bytes that the lanes touch, and returns how many. */
static int list_units(const struct access *access, enum space space, uint32_t size, uint64_t *units)
{
    int count = 0;
    EACH_LANE(lane, access->lanes_in[space]) {
        int at = count;
        uint64_t unit = (uintptr_t)access->at[lane] / size;
        while (at && units[at - 1] != unit)
            at--;
        if (!at)
            units[count++] = unit;
    }
    return count;
}

static int64_t passes_for(const struct access *access, enum space space)
{
    uint64_t units[LANES];
    if (space == LOCAL)
        return later(access->size / 4, 1);
    if (space != SHARED)
        return list_units(access, space, SECTOR * SECTORS_OF_LINE, units);
    uint32_t words = later(access->size / 4, 1), depths[SHARED_BANKS] = { 0 };
    int64_t deepest = 0;
    for (int at = list_units(access, SHARED, 4 * words, units); at--;)
        deepest = later(deepest, ++depths[units[at] * words % SHARED_BANKS]);
    return deepest;
}

/* A block's memory unit makes one pass a cycle. Returns the cycles until it makes our last. */
static int64_t queue_in_block(struct block *block, const struct access *access, enum space space)
{
    block->memory_unit_free_at =
        later(block->memory_unit_free_at, gpu.now) + passes_for(access, space);
    return block->memory_unit_free_at - 1 - gpu.now;
}

/* Returns the cycles until the bus has carried the access. */
static int64_t queue_on_bus(double *done_at, const struct access *access)
{
    uint64_t sectors[LANES];
    double bytes = SECTOR * list_units(access, HOST, SECTOR, sectors), now = (double)gpu.now;
    *done_at = (*done_at > now ? *done_at : now) + bytes / BUS_BYTES_PER_NS * CYCLES_PER_NS;
    return (int64_t)*done_at - gpu.now;
}

static bool hits_l1(struct block *block, const struct access *access)
{
    bool hits = true;
    EACH_LANE(lane, access->lanes_in[DEVICE]) {
        uint64_t sector = device_offset((uintptr_t)access->at[lane]) / SECTOR;
        uint64_t tag = (block->l1_generation + 1) << 32 | sector;
        hits &= block->l1[sector % L1_SECTORS] == tag;
        block->l1[sector % L1_SECTORS] = tag;
    }
    return hits;
}

static void time_load(struct warp *warp, const struct instruction *in, const struct access *access)
{
    for (enum space space = SHARED; space <= HOST; space++) {
        if (!access->lanes_in[space])
            continue;
        int64_t queue = queue_in_block(warp->block, access, space);
        if (space == SHARED)
            result_takes(warp, queue + SHARED_LOAD + (named_space(in) ? 0 : GENERIC_EXTRA),
                         FOR_shared);
        else if (space == HOST)
            result_takes(warp, queue + HOST_READ + queue_on_bus(&gpu.reads_done_at, access),
                         FOR_host);
        else if (space == DEVICE && HAS(STRONG) && !HAS(SM))
            result_takes(warp, queue + L2_STRONG_LOAD, FOR_L2);
        else if (space == LOCAL || (!HAS(BYPASS) && hits_l1(warp->block, access)))
            result_takes(warp, queue + L1_LOAD, FOR_L1);
        else
            result_takes(warp, queue + L2_LOAD, FOR_L2);
    }
}

static uint32_t *word_at(unsigned char *byte)
{
    return (uint32_t *)(byte - (uintptr_t)byte % 4);
}

static void read_lane(struct warp *warp, const struct access *access, int lane, uint32_t *words)
{
    uint32_t *first = word_at(access->at[lane]);
    for (uint32_t at = 0; 4 * at < access->size; at++) {
        bool is_stale = false;
        words[at] = access->lanes_in[DEVICE] >> lane & 1
                        ? visible_word(first + at, warp->block->number, &is_stale)
                        : __atomic_load_n(first + at, __ATOMIC_ACQUIRE); /* rk's threads write */
        if (access->lanes_in[HOST] >> lane & 1)
            path_read_host(warp, first + at);
        else if (!is_stale)
            path_read(warp, first + at);
    }
    words[0] >>= 8 * ((uintptr_t)access->at[lane] % 4);
}

static void write_lane(struct warp *warp, const struct access *access, int lane, const void *bytes)
{
    uint32_t *first = word_at(access->at[lane]);
    for (uint32_t at = 0; 4 * at < access->size; at++) {
        if (access->lanes_in[DEVICE] >> lane & 1)
            delay_store(first + at, warp->block->number);
        path_write(warp, first + at);
    }
    __atomic_thread_fence(__ATOMIC_RELEASE); /* rk's threads must see the stores in their order. */
    memcpy(access->at[lane], bytes, access->size);
    if ((access->lanes_in[DEVICE] | access->lanes_in[HOST]) >> lane & 1)
        warp->block->stored_at = gpu.now;
}

WARP_OPCODE(load)
{
    struct access access = locate(warp, in, lanes, in->address, named_space(in));
    time_load(warp, in, &access);
    warp->loads_done_at = later(warp->loads_done_at, warp->result.at);
    EACH_LANE(lane, lanes) {
        uint32_t words[4] = { 0 };
        read_lane(warp, &access, lane, words);
        words[0] = HAS(U8)    ? (uint8_t)words[0]
                   : HAS(S8)  ? (uint32_t)(int8_t)words[0]
                   : HAS(U16) ? (uint16_t)words[0]
                   : HAS(S16) ? (uint32_t)(int16_t)words[0]
                              : words[0];
        for (uint32_t at = 0; 4 * at < access.size; at++)
            set_word(warp, &in->value[0], lane, at, words[at]);
    }
}

WARP_OPCODE(store)
{
    struct access access = locate(warp, in, lanes, in->address, named_space(in));
    EACH_LANE(lane, lanes) {
        uint32_t words[4];
        for (uint32_t at = 0; 4 * at < access.size; at++)
            words[at] = get_word(warp, &in->value[1], lane, at);
        write_lane(warp, &access, lane, words);
    }
    for (enum space space = SHARED; space <= HOST; space++)
        if (access.lanes_in[space])
            queue_in_block(warp->block, &access, space);
    if (access.lanes_in[HOST]) {
        stall(warp, queue_on_bus(&gpu.writes_done_at, &access) - HOST_BACKLOG, FOR_bus);
        gpu.host_writer = warp;
    }
}

static uint64_t combine(const struct instruction *in, uint64_t old, uint64_t given, uint64_t other)
{
    bool is_less = HAS(S32)   ? (int32_t)given < (int32_t)old
                   : HAS(S64) ? (int64_t)given < (int64_t)old
                              : given < old;
    if (HAS(F32)) {
        float sum, term;
        memcpy(&sum, &old, sizeof sum);
        memcpy(&term, &given, sizeof term);
        sum += term;
        memcpy(&old, &sum, sizeof sum);
        return old;
    }
    return HAS(CAS) || HAS(CAST)  ? (old == given ? other : old)
           : HAS(MIN) || HAS(MAX) ? (is_less == HAS(MIN) ? given : old)
           : HAS(POPC)            ? old + 1
           : HAS(INC)             ? (old >= given ? 0 : old + 1)
           : HAS(DEC)             ? (!old || old > given ? given : old - 1)
           : HAS(ADD)             ? old + given
           : HAS(AND)             ? old & given
           : HAS(OR)              ? old | given
           : HAS(XOR)             ? old ^ given
                                  : given;
}

static void time_atomic(struct warp *warp, const struct instruction *in,
                        const struct access *access)
{
    uint64_t units[LANES];
    if (access->lanes_in[HOST] || access->lanes_in[LOCAL] || access->size > 8)
        fail_at(warp, in, "the model has no time for this atomic");
    if (access->lanes_in[DEVICE])
        result_takes(warp, queue_in_block(warp->block, access, DEVICE) + L2_STRONG_LOAD, FOR_L2);
    int conflicts =
        __builtin_popcount(access->lanes_in[SHARED]) - list_units(access, SHARED, 4, units);
    if (access->lanes_in[SHARED])
        result_takes(warp,
                     queue_in_block(warp->block, access, SHARED) + SHARED_ATOMIC +
                         ATOMIC_CONFLICT * conflicts,
                     FOR_shared);
}

WARP_OPCODE(atomic)
{
    struct access access = locate(warp, in, lanes, in->address, named_space(in));
    bool has_result = *in->opcode->name == 'A', is_wide = access.size == 8;
    const struct operand *operands = &in->value[1 + has_result];
    time_atomic(warp, in, &access);

    /* Shared memory has few such atomics. The predicate sends the others to the compiler's loop. */
    bool is_native =
        named_space(in) || HAS(CAS) || HAS(CAST) || HAS(EXCH) || !(is_wide || HAS(F32));
    uint32_t refused = is_native ? 0 : access.lanes_in[SHARED];
    EACH_LANE(lane, refused)
        GIVE_PREDICATE(0, false);
    EACH_LANE(lane, lanes & ~refused) {
        uint64_t mask = is_wide ? UINT64_MAX : UINT32_MAX, old = 0;
        uint64_t given = get_pair(warp, operands, lane) & mask;
        memcpy(&old, access.at[lane], access.size);
        uint64_t made = combine(in, old, given, get_pair(warp, operands + 1, lane));
        path_read(warp, word_at(access.at[lane]));
        write_lane(warp, &access, lane, &made);
        GIVE_PREDICATE(0, !HAS(CAST) || old == given);
        uint64_t result = HAS(CAST) ? old == given : old;
        if (has_result && is_wide)
            set_pair(warp, &in->value[0], lane, result);
        else if (has_result)
            GIVE(result);
    }
}

WARP_OPCODE(load_constant)
{
    int bank = in->address->bank;
    struct bytes constants =
        bank ? gpu.kernel->banks[bank] : (struct bytes){ gpu.launch_bank, LAUNCH_BANK_BYTES };
    uint32_t size = size_of(in);
    EACH_LANE(lane, lanes) {
        uint64_t offset = (uint32_t)address_of(warp, in->address, lane, true), value = 0;
        if (offset + size > constants.count)
            fail_at(warp, in, "there is no such constant");
        memcpy(&value, constants.start + offset, size);
        if (size == 8)
            set_pair(warp, &in->value[0], lane, value);
        else
            GIVE(HAS(S8) ? (uint32_t)(int8_t)value : HAS(S16) ? (uint32_t)(int16_t)value : value);
    }
    result_takes(warp, CONSTANT_LOAD, FOR_special);
}

WARP_OPCODE(query_space)
{
    EACH_LANE(lane, lanes) {
        enum space space = generic_space(address_of(warp, in->address, lane, false));
        bool matches = HAS(S)   ? space == SHARED
                       : HAS(L) ? space == LOCAL
                                : space != SHARED && space != LOCAL;
        GIVE_PREDICATE(0, matches);
        GIVE(matches);
    }
    result_takes(warp, SHARED_LOAD, FOR_shared);
}

/* cp.async. The bytes move at once, and DEPBAR waits for as long as they would have taken. */
WARP_OPCODE(copy_to_shared)
{
    if (in->lates)
        fail_at(warp, in, "the model does not know this form");
    struct access to = locate(warp, in, lanes, &in->address[0], SHARED);
    struct access from = locate(warp, in, lanes, &in->address[1], NOWHERE);
    struct result issue = warp->result;
    time_load(warp, in, &from);
    warp->copies_done_at = later(warp->copies_done_at, warp->result.at);
    EACH_LANE(lane, lanes) {
        uint32_t words[4] = { 0 };
        read_lane(warp, &from, lane, words);
        write_lane(warp, &to, lane, words);
    }
    warp->result = issue;
}

WARP_OPCODE(end_copy_group)
{
    warp->groups_done_at[++warp->groups % COPY_GROUPS] = warp->copies_done_at;
}

/* It waits until no more than a number of results are outstanding. Of those, only groups of copies
 * are told apart. */
WARP_OPCODE(await_results)
{
    uint32_t outstanding = in->value[1].number;
    struct result last = warp->scoreboards[in->value[0].number];
    if (!outstanding)
        stall_until(warp, last.at, last.cause);
    if (in->value[0].number == 0)
        stall_until(warp, warp->groups_done_at[(warp->groups - outstanding) % COPY_GROUPS],
                    FOR_copy);
}

WARP_OPCODE(fence)
{
    bool is_busy = gpu.now < warp->block->stored_at + L2_STORE;
    int64_t backlog = later((int64_t)gpu.writes_done_at - gpu.now, 0);
    stall(warp,
          HAS(SYS)   ? backlog + SYSTEM_FENCE
          : HAS(GPU) ? (is_busy ? DEVICE_FENCE_BUSY : DEVICE_FENCE)
                     : BLOCK_FENCE,
          FOR_fence);
    stall_until(warp, warp->loads_done_at, FOR_fence);
    if (HAS(SYS) || HAS(GPU))
        path_count_fence(warp, HAS(SYS));
}

/* The other forms are prefetches, which gain nothing here. */
WARP_OPCODE(control_cache)
{
    if (!HAS(IVALL))
        return;
    warp->block->l1_generation++;
    stall(warp, L1_INVALIDATION, FOR_fence);
}

const struct opcode memory_opcodes[] = {
    { "LD", .for_warp = load },
    { "LDG", .for_warp = load },
    { "LDS", .for_warp = load },
    { "LDL", .for_warp = load },
    { "ST", .for_warp = store },
    { "STG", .for_warp = store },
    { "STS", .for_warp = store },
    { "STL", .for_warp = store },
    { "ATOM", .for_warp = atomic },
    { "ATOMG", .for_warp = atomic },
    { "ATOMS", .for_warp = atomic },
    { "RED", .for_warp = atomic },
    { "REDG", .for_warp = atomic },
    { "LDC", .for_warp = load_constant },
    { "QSPC", .for_warp = query_space },
    { "LDGSTS", .for_warp = copy_to_shared },
    { "LDGDEPBAR", .for_warp = end_copy_group },
    { "DEPBAR", .for_warp = await_results },
    { "MEMBAR", .for_warp = fence },
    { "CCTL", .for_warp = control_cache },
    { NULL },
};
