/* ld, st, atom and red. A vector is so many separate scalars. */
#include "arithmetic/formats.h"
#include "memory/bus.h"
#include "memory/ordering.h"
#include "memory/shadow.h"
#include "memory/trace.h"

#include <cuda.h>

enum {
    ATOM_AND,
    ATOM_OR,
    ATOM_XOR,
    ATOM_EXCH,
    ATOM_ADD,
    ATOM_INC,
    ATOM_DEC,
    ATOM_MIN,
    ATOM_MAX,
    ATOM_CAS
};

/* Lanes take their turns from a random one onwards. */
#define FOR_LANES_FROM(lane, lanes, first)                                     \
    for (uint32_t left_ = (lanes) >> (first) | (lanes) << (-(first)&31), lane; \
         left_ && (lane = (__builtin_ctz(left_) + (first)) % WARP_SIZE, 1); left_ &= left_ - 1)

/* What one instruction did over all its lanes. */
struct tally {
    uint64_t signature, host_bytes, host_address;
    uint64_t global_addresses; /* their sum */
    uint32_t host_lane;
};

static uint32_t begin_access(void)
{
    machine.clock++;
    return random_bits(&machine.random) >> 32;
}

static void count_place(struct tally *tally, uint32_t lane, const struct place *place,
                        unsigned size)
{
    tally->global_addresses += place->kind >= PLACE_DEVICE ? place->key : 0;
    if (place->kind != PLACE_HOST)
        return;
    tally->host_bytes += size;
    if (place->key >= tally->host_address) {
        tally->host_address = place->key;
        tally->host_lane = lane;
    }
}

static struct place element_of(struct place place, const struct instruction *in, unsigned element)
{
    place.memory += (size_t)element * in->size;
    place.key += (size_t)element * in->size;
    return place;
}

static uint64_t signature_of(uint64_t key, const uint64_t value[2])
{
    return scramble(key * 0x9e3779b97f4a7c15u + value[0] + value[1] * 0xc2b2ae3d27d4eb4fu);
}

static void read_shared_scalar(struct warp *warp, uint32_t lane, const struct instruction *in,
                               const struct place *place, uint64_t value[2], struct tally *tally)
{
    if (place->kind == PLACE_HOST)
        bus_read(warp, lane, in, place, value);
    else
        load_scalar(value, place->memory, in->size);
    bool was_stale = shadow_read(warp, lane, in, place, READ_MAYBE_STALE, value);
    if (in->scope != SCOPE_NONE) {
        ordering_read(warp, lane, in, place->key, was_stale);
        bool ticks = place->kind == PLACE_HOST && is_clock_reading(value[0], in->size);
        tally->signature += signature_of(place->key, ticks ? (uint64_t[2]){ 0 } : value);
    }
    if (machine.is_tracing)
        trace_read(warp, in, place, value);
}

static void finish_load(struct warp *warp, const struct instruction *in, const struct tally *tally)
{
    uint64_t signature = tally->signature ? scramble(tally->signature + in->rank) : 0;
    bool fruitless = signature && warp_polled(warp, signature);
    if (tally->host_bytes) {
        machine.totals.host_reads++;
        machine.totals.bytes_read += tally->host_bytes;
        warp->block->discoveries += !fruitless;
        bus_read_ahead(warp, tally->host_lane, tally->host_address, fruitless);
    }
    if (machine.is_tracing)
        trace_loaded(warp, in, tally->host_bytes > 0, signature);
}

static void run_load(struct warp *warp, const struct instruction *in, uint32_t lanes)
{
    const uint64_t *bases = row(warp, in->operands[in->results]);
    const uint32_t order = begin_access(), first = order % WARP_SIZE,
                   size = in->size * in->elements;
    const uint32_t flip = order / WARP_SIZE & (in->elements - 1);
    struct tally tally = { 0 };
    FOR_LANES_FROM(lane, lanes, first) {
        struct place whole;
        if (!locate(warp, lane, in, bases[lane] + in->offset, size, false, &whole))
            return;
        count_place(&tally, lane, &whole, size);
        for (unsigned step = 0; step < in->elements; step++) {
            unsigned element = step ^ flip;
            struct place place = element_of(whole, in, element);
            uint64_t value[2] = { 0 };
            /* The compiler widens loads over bytes that it never uses, and those cannot race. */
            if (in->operands[element] == SINK && in->scope == SCOPE_NONE && in->size <= 8)
                continue;
            if (place.kind < PLACE_SHARED)
                load_scalar(value, place.memory, in->size);
            else
                read_shared_scalar(warp, lane, in, &place, value, &tally);
            row(warp, in->operands[element])[lane] = extend(value[0], in->value_mask, in->sign_bit);
            if (in->size > 8)
                row(warp, in->operands[1])[lane] = value[1];
        }
    }
    finish_load(warp, in, &tally);
}

static bool is_uniform(const uint64_t *values, uint32_t lanes)
{
    uint64_t model = values[__builtin_ctz(lanes)], difference = 0;
    if (lanes == ALL_LANES) {
        for (int lane = 0; lane < WARP_SIZE; lane++)
            difference |= values[lane] ^ model;
    } else {
        FOR_LANES(lane, lanes)
            difference |= values[lane] ^ model;
    }
    return difference == 0;
}

static void broadcast(uint64_t *out, uint32_t lanes, uint64_t value)
{
    if (lanes == ALL_LANES) {
        for (int lane = 0; lane < WARP_SIZE; lane++)
            out[lane] = value;
    } else {
        FOR_LANES(lane, lanes)
            out[lane] = value;
    }
}

static void load_together(struct warp *warp, const struct instruction *in, uint32_t lanes,
                          struct place whole)
{
    const uint32_t turn = begin_access() % WARP_SIZE;
    const uint32_t turned = lanes >> turn | lanes << (-turn & 31);
    const uint32_t first = (__builtin_ctz(turned) + turn) % WARP_SIZE;
    const uint32_t last = (31 - __builtin_clz(turned) + turn) % WARP_SIZE;
    for (unsigned element = 0; element < in->elements; element++) {
        if (in->operands[element] == SINK)
            continue;
        struct place place = element_of(whole, in, element);
        uint64_t value[2] = { 0 };
        load_scalar(value, place.memory, in->size);
        if (place.kind >= PLACE_SHARED)
            shadow_read_together(warp, lanes, first, last, in, &place);
        broadcast(row(warp, in->operands[element]), lanes,
                  extend(value[0], in->value_mask, in->sign_bit));
    }
}

/* Gives the lanes that it left, as they read host memory. */
static __attribute__((flatten)) uint32_t load_apart(struct warp *warp, const struct instruction *in,
                                                    uint32_t lanes)
{
    const uint64_t *bases = row(warp, in->operands[in->results]);
    const uint32_t first = begin_access() % WARP_SIZE, size = in->size * in->elements;
    uint32_t left = 0;
    FOR_LANES_FROM(lane, lanes, first) {
        struct place whole;
        if (!locate(warp, lane, in, bases[lane] + in->offset, size, false, &whole))
            return 0;
        left |= (uint32_t)(whole.kind == PLACE_HOST) << lane;
        for (unsigned element = 0; whole.kind != PLACE_HOST && element < in->elements; element++) {
            if (in->operands[element] == SINK)
                continue;
            struct place place = element_of(whole, in, element);
            uint64_t value[2] = { 0 };
            load_scalar(value, place.memory, in->size);
            if (place.kind >= PLACE_SHARED)
                shadow_read_plain(warp, lane, in, &place);
            row(warp, in->operands[element])[lane] = extend(value[0], in->value_mask, in->sign_bit);
        }
    }
    return left;
}

/* Outside host memory, a store can be late for a plain load only if the two race. So while races
 * are reported these need none of the staleness, and most read one place for all lanes. */
static void run_plain_load(struct warp *warp, const struct instruction *in, uint32_t lanes)
{
    const uint64_t *bases = row(warp, in->operands[in->results]);
    const uint32_t lane = __builtin_ctz(lanes);
    struct place whole;
    if (!locate(warp, lane, in, bases[lane] + in->offset, in->size * in->elements, false, &whole))
        return;
    if (whole.kind != PLACE_HOST && !machine.is_tracing && settings.report_races) {
        if (whole.kind != PLACE_LOCAL && is_uniform(bases, lanes)) {
            load_together(warp, in, lanes, whole);
            return;
        }
        lanes = load_apart(warp, in, lanes);
    }
    if (lanes)
        run_load(warp, in, lanes);
}

static void write_shared_scalar(struct warp *warp, uint32_t lane, const struct instruction *in,
                                const struct place *place, const uint64_t value[2],
                                struct knowledge *released, bool is_atomic)
{
    shadow_write(warp, lane, in, place, !is_atomic);
    if (in->scope != SCOPE_NONE)
        ordering_write(warp, lane, in, place->key, released, is_atomic);
    if (place->kind == PLACE_HOST)
        bus_write(warp, lane, in, place, value);
    else
        store_scalar(place->memory, value, in->size);
    if (machine.is_tracing)
        trace_write(warp, lane, in, place, value);
}

/* The release is stamped before the access, so that it never covers the access itself. */
static struct knowledge *release_first(struct warp *warp, const struct instruction *in,
                                       uint32_t lanes)
{
    return in->releases ? ordering_release(warp, lanes, in->scope) : NULL;
}

static void run_store(struct warp *warp, const struct instruction *in, uint32_t lanes)
{
    const uint64_t *bases = row(warp, in->operands[0]);
    struct knowledge *released = release_first(warp, in, lanes);
    const uint32_t first = begin_access() % WARP_SIZE, size = in->size * in->elements;
    struct tally tally = { 0 };
    FOR_LANES_FROM(lane, lanes, first) {
        struct place whole;
        if (!locate(warp, lane, in, bases[lane] + in->offset, size, true, &whole))
            break;
        count_place(&tally, lane, &whole, size);
        for (unsigned element = 0; element < in->elements; element++) {
            struct place place = element_of(whole, in, element);
            uint64_t value[2] = { row(warp, in->operands[1 + element])[lane],
                                  in->size > 8 ? row(warp, in->operands[2])[lane] : 0 };
            if (place.kind < PLACE_SHARED)
                store_scalar(place.memory, value, in->size);
            else
                write_shared_scalar(warp, lane, in, &place, value, released, false);
        }
    }
    knowledge_drop(released);
    machine.totals.host_writes += tally.host_bytes > 0;
    machine.totals.bytes_written += tally.host_bytes;
    if (tally.global_addresses)
        warp_stored(warp, scramble(tally.global_addresses) + in->rank);
}

static uint64_t float_sum(const struct instruction *in, uint64_t a, uint64_t b, bool flush)
{
    double sum = unpack_float(in->type, a, flush) + unpack_float(in->type, b, flush);
    return pack_float(in->type, sum, ROUND_NEAREST, flush);
}

static uint64_t atomic_result(const struct instruction *in, const struct place *place, uint64_t old,
                              uint64_t b, uint64_t c)
{
    bool old_is_less = (old ^ in->sign_bit) < (b ^ in->sign_bit);
    switch (in->mode) {
    case ATOM_AND:
        return old & b;
    case ATOM_OR:
        return old | b;
    case ATOM_XOR:
        return old ^ b;
    case ATOM_EXCH:
        return b;
    case ATOM_INC:
        return old >= b ? 0 : old + 1;
    case ATOM_DEC:
        return old == 0 || old > b ? b : old - 1;
    case ATOM_MIN:
        return old_is_less ? old : b;
    case ATOM_MAX:
        return old_is_less ? b : old;
    case ATOM_CAS:
        return c;
    default:
        if (!type_is_float(in->type))
            return old + b;
        return float_sum(in, old, b, in->type == TYPE_F32 && place->kind == PLACE_DEVICE) |
               (is_pair(in->type) ? float_sum(in, old >> 16, b >> 16, false) << 16 : 0);
    }
}

static bool locate_atomic(struct warp *warp, uint32_t lane, const struct instruction *in,
                          struct place *place)
{
    uint64_t address = row(warp, in->operands[in->results])[lane] + in->offset;
    if (!locate(warp, lane, in, address, in->size, true, place))
        return false;
    if (place->kind == PLACE_HOST)
        report_misuse(warp, lane, in,
                      "read-modify-write on mapped host memory at %#lx: the bus is not atomic",
                      address);
    if (place->kind < PLACE_SHARED)
        raise_error(warp, lane, in, CUDA_ERROR_INVALID_ADDRESS_SPACE, "atomic on local memory");
    return place->kind >= PLACE_SHARED;
}

static void run_atomic(struct warp *warp, const struct instruction *in, uint32_t lanes)
{
    struct knowledge *released = release_first(warp, in, lanes);
    const uint32_t first = begin_access() % WARP_SIZE;
    struct tally tally = { 0 };
    FOR_LANES_FROM(lane, lanes, first) {
        struct place place;
        uint64_t old[2] = { 0 };
        if (!locate_atomic(warp, lane, in, &place))
            break;
        uint64_t b = row(warp, in->operands[in->results + 1])[lane] & in->value_mask;
        uint64_t c = row(warp, in->operands[in->results + 2])[lane];
        load_scalar(old, place.memory, in->size);
        /* red reads nothing, as far as acquiring goes. */
        if (in->results) {
            ordering_read(warp, lane, in, place.key, false);
            tally.signature += signature_of(place.key, old);
            row(warp, in->operands[0])[lane] = old[0];
        }
        if (machine.is_tracing)
            trace_read(warp, in, &place, old);
        uint64_t value[2] = { atomic_result(in, &place, old[0], b, c) };
        if (in->mode == ATOM_CAS && old[0] != b)
            shadow_read(warp, lane, in, &place, READ_LATEST, old);
        else
            write_shared_scalar(warp, lane, in, &place, value, released, true);
    }
    knowledge_drop(released);
    finish_load(warp, in, &tally);
}

static void run_nothing(struct warp *warp, const struct instruction *in, uint32_t lanes)
{
    (void)warp, (void)in, (void)lanes;
}

static void take_hints(struct syntax *syntax)
{
    while (take_among(syntax, "weak mmio noftz ca cg cs lu wb L1 L2 L1::evict_normal "
                              "L1::evict_unchanged L1::evict_first L1::evict_last L1::no_allocate "
                              "L2::evict_normal L2::evict_last L2::64B L2::128B L2::256B") >= 0)
        continue;
}

static void take_ordering(struct instruction *in, struct syntax *syntax)
{
    enum { RELAXED, ACQUIRE, RELEASE, ACQUIRE_RELEASE };
    int kind = take_among(syntax, "relaxed acquire release acq_rel");
    in->acquires = kind == ACQUIRE || kind == ACQUIRE_RELEASE;
    in->releases = kind == RELEASE || kind == ACQUIRE_RELEASE;
    in->scope = take_among(syntax, "cta gpu sys") + 1;
    /* All three compile to the same code as relaxed.sys. */
    if (take_among(syntax, "volatile cv wt") >= 0)
        in->scope = SCOPE_SYSTEM;
}

static bool decode_atomic(struct instruction *in, struct syntax *syntax)
{
    int mode = take_among(syntax, "and or xor exch add inc dec min max cas");
    in->mode = mode;
    in->run = run_atomic;
    if (in->scope == SCOPE_NONE)
        in->scope = SCOPE_GPU;
    return mode >= 0 && in->elements == 1 && in->size <= 8 &&
           (mode == ATOM_ADD || !type_is_float(in->type)) &&
           in->count == in->results + (mode == ATOM_CAS ? 3 : 2);
}

bool decode_access(struct instruction *in, struct syntax *syntax)
{
    enum { LD, LDU, ST, ATOM, RED, PREFETCH };
    int opcode = opcode_among(syntax, "ld ldu st atom red prefetch prefetchu");
    if (opcode < 0)
        return false;
    take_hints(syntax);
    take_ordering(in, syntax);
    in->space = take_space(syntax);
    in->type = take_type(syntax);
    in->size = type_size(in->type);
    in->elements = 1 << (take_among(syntax, "v2 v4") + 1);
    set_source_type(in, in->type);
    if (opcode >= PREFETCH) {
        in->run = run_nothing;
        return true;
    }
    if (in->size == 0 || in->size * in->elements > 16)
        return false;
    if (opcode >= ATOM)
        return decode_atomic(in, syntax);
    int registers = in->size > 8 ? 2 : in->elements;
    if (opcode == ST) {
        in->run = run_store;
        return in->count == 1 + registers;
    }
    if (take(syntax, "nc") || opcode == LDU)
        in->mode = LOAD_NON_COHERENT;
    bool is_plain = in->scope == SCOPE_NONE && in->mode != LOAD_NON_COHERENT && in->size <= 8;
    in->run = is_plain ? run_plain_load : run_load;
    return in->results == registers && in->count == registers + 1;
}
