/* The modelled GPU. It runs one kernel, with one block on each multiprocessor, in virtual time.
 * An instruction takes effect when it issues; its latency only delays those that wait for it. */
#ifndef GPUMODEL_MACHINE_H
#define GPUMODEL_MACHINE_H

#include "code.h"
#include "constants.h"

enum { SHARED_BYTES = 228 * 1024, LOCAL_BYTES = 4096, BARRIERS = 16, SCHEDULERS = 4 };
enum { SECTOR = 32, COPY_GROUPS = 64, LAUNCH_BANK_BYTES = 0x1210 };

/* The upper halves of generic addresses in shared and local memory. No pointer has them. */
enum { SHARED_WINDOW = 0x7f000000, LOCAL_WINDOW = 0x7e000000 };

#define EACH_LANE(lane, lanes)                                    \
    for (uint32_t lane##s_left = (lanes), lane;                   \
         lane##s_left && (lane = __builtin_ctz(lane##s_left), 1); \
         lane##s_left &= lane##s_left - 1)

/* clang-format off */
#define CAUSES(f)                                                                                  \
    f(issue) f(scheduler) f(fetch) f(branch) f(operand) f(math) f(special) f(shuffle) f(shared)    \
    f(L1) f(L2) f(host) f(bus) f(copy) f(barrier) f(fence) f(sleep)
/* clang-format on */
#define CAUSE_NAME(name) FOR_##name,
enum cause { CAUSES(CAUSE_NAME) CAUSE_COUNT };

/* What a message has cost since a load from host memory first saw it. See path.h. */
struct path {
    uint32_t trip, instructions, fences, crossings, block;
    int64_t began;
};

struct warp {
    uint32_t rows[ROWS_OF_WARP][LANES];
    struct block *block;
    uint32_t number;
    unsigned char *local;

    /* The active lanes are at `pc`. Each other live lane is at its `parked_at`, and a waiting one
     * stays there until the lanes that it awaits wait for the same reason. */
    uint32_t pc, active, live, waiting, parked_at[LANES], convergence[BARRIERS];
    uint64_t waits_for[LANES];
    bool at_barrier, barrier_wants_all;
    uint32_t barrier_result;

    int64_t ready_at, loads_done_at;
    struct result {
        int64_t at;
        enum cause cause;
    } scoreboards[SCOREBOARDS], result;
    int64_t copies_done_at, groups_done_at[COPY_GROUPS];
    uint32_t groups;
    uint32_t line;
    int64_t line_came_at;
    bool jumped;

    uint32_t stalls[CAUSE_COUNT]; /* cycles since its last instruction issued */
    struct path path;
};

struct block {
    _Alignas(16) unsigned char shared[SHARED_BYTES];
    uint32_t number, live_warps;
    struct warp *warps;
    struct barrier {
        uint32_t arrived, expected, sleepers, votes;
        struct path path;
    } barriers[BARRIERS];
    int64_t scheduler_free_at[SCHEDULERS], memory_unit_free_at, stored_at;
    uint64_t *line_used, uses; /* for each line of code; 0 if the cache does not hold it */
    uint32_t lines_held;
    uint64_t l1[L1_SECTORS], l1_generation;
};

extern struct machine {
    int64_t now;
    double reads_done_at, writes_done_at; /* on the bus */
    uint64_t instructions;
    const struct kernel *kernel; /* NULL while none runs */
    unsigned char launch_bank[LAUNCH_BANK_BYTES];
    struct block *blocks;
    uint32_t block_count, warps_of_block;
    struct warp *host_writer; /* set by a store to host memory */
} gpu;

void launch(const struct kernel *kernel, uint32_t blocks, uint32_t threads, uint32_t shared_bytes,
            void **arguments);

/* Returns at that time, after a store to host memory, or when the kernel has ended. */
void run_until(int64_t time);

/* Lets a warp that was at a barrier compete for its scheduler again. */
void schedule(struct warp *warp);

_Noreturn void fail_at(const struct warp *warp, const struct instruction *in, const char *what);

/* What %globaltimer shows. */
static inline int64_t timer_ns(void)
{
    return INT64_C(1000000000000) + (int64_t)((double)gpu.now / CYCLES_PER_NS);
}

static inline int64_t later(int64_t one, int64_t other)
{
    return one > other ? one : other;
}

static inline void stall_until(struct warp *warp, int64_t time, enum cause cause)
{
    if (time > warp->ready_at) {
        warp->stalls[cause] += time - warp->ready_at;
        warp->ready_at = time;
    }
}

static inline void stall(struct warp *warp, int64_t cycles, enum cause cause)
{
    stall_until(warp, warp->ready_at + cycles, cause);
}

static inline void result_takes(struct warp *warp, int64_t cycles, enum cause cause)
{
    if (gpu.now + cycles > warp->result.at)
        warp->result = (struct result){ gpu.now + cycles, cause };
}

/* Word `word` of an operand, as it is stored. */
static inline uint32_t get_word(const struct warp *warp, const struct operand *from, int lane,
                                int word)
{
    return warp->rows[from->row + word][lane & from->lane_mask];
}

static inline uint32_t get_raw(const struct warp *warp, const struct operand *from, int lane)
{
    return (get_word(warp, from, lane, 0) >> from->shift) + (uint32_t)from->number;
}

/* Negation is inversion plus one, and that one may carry into bit 32. */
static inline uint64_t get_addend(const struct warp *warp, const struct operand *from, int lane)
{
    uint32_t value = get_raw(warp, from, lane) ^ from->flipped;
    return from->negated ? (uint64_t)~value + 1 : value;
}

static inline uint32_t get(const struct warp *warp, const struct operand *from, int lane)
{
    return (uint32_t)get_addend(warp, from, lane);
}

static inline uint64_t get_pair(const struct warp *warp, const struct operand *from, int lane)
{
    uint64_t value = (uint64_t)get_word(warp, from, lane, 1) << 32 | get_word(warp, from, lane, 0);
    value += from->number;
    return from->negated ? -value : from->flipped ? ~value : value;
}

static inline void set_word(struct warp *warp, const struct operand *to, int lane, int word,
                            uint32_t value)
{
    warp->rows[to->written_row + word][lane & to->lane_mask] = value;
}

static inline void set(struct warp *warp, const struct operand *to, int lane, uint32_t value)
{
    set_word(warp, to, lane, 0, value);
}

static inline void set_pair(struct warp *warp, const struct operand *to, int lane, uint64_t value)
{
    set_word(warp, to, lane, 0, (uint32_t)value);
    set_word(warp, to, lane, 1, (uint32_t)(value >> 32));
}

static inline uint32_t lanes_where(const struct warp *warp, const struct operand *predicate,
                                   uint32_t lanes)
{
    if (!predicate->lane_mask)
        return get(warp, predicate, 0) ? lanes : 0;
    uint32_t found = 0;
    EACH_LANE(lane, lanes)
        found |= get(warp, predicate, lane) << lane;
    return found;
}

/* Ends ISETP and FSETP, which join a comparison and its opposite with a further predicate. */
void set_predicates(struct warp *warp, const struct instruction *in, int lane, bool outcome);

/* Shorthand for the functions of opcodes, whose parameters all have these names. */
#define VALUE(index) get(warp, &in->value[index], lane)
#define EARLY(index) get(warp, &in->early[index], lane)
#define LATE(index) get(warp, &in->late[index], lane)
#define GIVE(result) set(warp, &in->value[0], lane, result)
#define GIVE_PREDICATE(index, result) set(warp, &in->early[index], lane, result)
#define HAS(suffix) in->has[IS_##suffix]
#define LANE_OPCODE(name) \
    static void name(struct warp *warp, const struct instruction *in, int lane)
#define WARP_OPCODE(name)                                                  \
    static void name(__attribute__((unused)) struct warp *warp,            \
                     __attribute__((unused)) const struct instruction *in, \
                     __attribute__((unused)) uint32_t lanes)

#endif
