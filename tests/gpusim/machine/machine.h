/* The state of running kernels. It belongs to the engine's thread; others touch it only while
 * that thread is known to be outside `machine_run`. */
#ifndef GPUSIM_MACHINE_H
#define GPUSIM_MACHINE_H

#include "base/settings.h"
#include "gpusim.h"
#include "memory/knowledge.h"
#include "ptx/program.h"

#define ALL_LANES UINT32_MAX
#define FOR_LANES(lane, lanes)                                                      \
    for (uint32_t left_ = (lanes), lane; left_ && (lane = __builtin_ctz(left_), 1); \
         left_ &= left_ - 1)

/* An H100's limits. */
enum {
    MAX_BLOCK_THREADS = 1024,
    MAX_SM_THREADS = 2048,
    MAX_SM_BLOCKS = 32,
    MAX_SM_REGISTERS = 65536,
    MAX_SM_SHARED = 228 * 1024,
    RESERVED_SHARED = 1024,
    DEFAULT_BLOCK_SHARED = 48 * 1024,
    MAX_BLOCK_SHARED = MAX_SM_SHARED - RESERVED_SHARED,
    MAX_RESIDENT_GRIDS = 128,
    BARRIER_COUNT = 16,
};

/* Lanes that are at one instruction. */
struct group {
    const struct instruction *at;
    uint32_t lanes;
    uint32_t key; /* running: the depth of calls; parked: a barrier's number or a member mask */
};

/* One thread's part in the memory model; see memory/ordering.c. */
struct thread {
    struct knowledge *known;                      /* beyond what its whole block knows */
    struct knowledge *observed[SCOPE_SYSTEM + 1]; /* known after a fence of that scope or wider */
    struct knowledge *released_to_block, *released_to_gpu;
    uint64_t view, observed_view;
    uint64_t acquired[4]; /* serials of sets it has, so that polling need not compare them */
};

struct frame {
    const struct instruction *call;
    const struct function *callee;
    uint64_t *saved; /* the callee's registers, if it was already active */
};

struct warp {
    uint64_t *banks[2];   /* its registers, and the module's constants */
    uint32_t *predicates; /* a bit for each lane */
    struct block *block;
    uint32_t index, first_thread, live, carry;
    bool must_yield, is_queued, stack_is_fresh;

    uint32_t group_count, parked_count;
    struct group groups[WARP_SIZE], parked[WARP_SIZE];

    uint8_t *stacks;
    struct frame (*frames)[WARP_SIZE];
    uint32_t depth[WARP_SIZE], frame_capacity;
    size_t register_capacity, predicate_capacity, stack_capacity;

    uint32_t since_poll;     /* instructions since a poll found nothing */
    uint32_t recent[256][4]; /* signatures of polls and stores */

    uint32_t informed, releasing; /* lanes with knowledge, or a release, of their own */
    struct thread threads[WARP_SIZE];
    struct warp_trace *trace;
};

struct barrier {
    const struct instruction *at;
    uint32_t expected; /* 0 for the whole block */
    uint32_t waiting, votes, arrived[MAX_BLOCK_THREADS / WARP_SIZE];
    struct knowledge *known, *released;
    uint32_t cost; /* of the trace with this number */
    uint64_t trace;
};

struct block {
    struct grid *grid;
    uint32_t position[3], serial, slot, sm;
    uint32_t warp_count, live_threads, queued_warps;
    struct warp *warps[MAX_BLOCK_THREADS / WARP_SIZE];
    struct barrier barriers[BARRIER_COUNT];
    uint8_t *shared;
    size_t shared_capacity;

    struct knowledge *known, *released;
    uint64_t started, last_barrier; /* on the machine's clock */
    uint32_t fruitless_polls;
    uint64_t discoveries; /* anything but an idle turn of a loop adds to this */
};

struct grid {
    const struct function *kernel;
    uint32_t size[3], block_size[3], block_threads, dynamic_shared;
    uint8_t *parameters;
    int device;
    bool is_cooperative;

    uint64_t block_count, blocks_started, started, started_ns, workspace;
    uint32_t first_serial, resident, resident_limit, number, changes_seen;
    bool runs_backwards, is_frozen, is_finished;
};

struct device {
    int error; /* a sticky CUDA error */
    enum gpusim_fault fault;
    uint64_t fault_after, busy_instructions, zombie_wakes_ns;
};

/* One thread plays all devices, as their accesses to host memory have to be put in one order. */
struct machine {
    uint64_t clock; /* orders every access, and has nothing to do with real time */
    uint64_t now_ns, working_slices;
    struct random random;
    struct device devices[MAX_DEVICES];
    bool is_tracing, fault_clock_runs;
    struct gpusim_totals totals;
};

extern struct machine machine;

static inline int device_of(const struct warp *warp)
{
    return warp->block->grid->device;
}

/* Each device has its own share of the blocks' serials. */
static inline uint32_t serials_of_each_device(void)
{
    return BLOCK_SERIALS / (uint32_t)settings.devices;
}

static inline int device_of_thread(uint32_t thread)
{
    return (int)((thread >> THREAD_BITS) / serials_of_each_device());
}

static inline uint64_t *row(const struct warp *warp, int32_t operand)
{
    uint32_t bank = (uint32_t)operand >> 31;
    return warp->banks[bank] + (size_t)((uint32_t)operand ^ -bank) * WARP_SIZE;
}

static inline uint32_t predicate(const struct warp *warp, const struct instruction *in, int operand)
{
    return warp->predicates[in->operands[operand]] ^ -(uint32_t)(in->negated >> operand & 1);
}

static inline void set_predicate(struct warp *warp, int32_t index, uint32_t lanes, uint32_t bits)
{
    warp->predicates[index] = (warp->predicates[index] & ~lanes) | (bits & lanes);
}

/* warp.c */
uint32_t warp_run(struct warp *warp, uint32_t budget);
void warp_continue(struct warp *warp, uint32_t lanes, const struct instruction *at);
void warp_park(struct warp *warp, uint32_t lanes, const struct instruction *at, uint32_t key);

/* polling.c */
bool warp_is_idle(const struct warp *warp);
bool warp_polled(struct warp *warp, uint64_t signature);
void warp_stored(struct warp *warp, uint64_t signature);
void warp_waited(struct warp *warp);
void warp_worked(struct warp *warp);
void block_share_idleness(struct block *block);

/* onset.c. The addresses are in mapped host memory. */
bool is_clock_reading(uint64_t value, unsigned size);
void onset_saw_change(struct warp *warp);
void onset_acquired(const struct warp *warp, uint64_t address, bool is_clock);
void onset_touched(struct warp *warp, uint64_t address);

/* collectives.c and barriers.c: threads that exit can complete what others wait for. */
void collectives_retry(struct warp *warp);
void barriers_retry(struct block *block);

/* control.c */
uint8_t *warp_stack(struct warp *warp, uint32_t lane);
void warp_drop_frames(struct warp *warp, uint32_t lanes);

/* library.c */
run_fn run_printf, run_assert_fail;

/* report.c */
struct text {
    char chars[400];
};
struct text describe_place(const struct module *module, const struct instruction *in);
struct text describe_thread(const struct warp *warp, uint32_t lane, const struct instruction *in);
void raise_error(struct warp *warp, uint32_t lane, const struct instruction *in, int error,
                 const char *format, ...) PRINTF_LIKE(5) __attribute__((cold));
_Noreturn void report_misuse(const struct warp *warp, uint32_t lane, const struct instruction *in,
                             const char *format, ...) PRINTF_LIKE(4);
_Noreturn void report_deadlock(const struct block *block);

/* grids.c */
uint32_t kernel_registers(const struct function *kernel);
uint32_t kernel_occupancy(const struct function *kernel, uint32_t threads, uint64_t dynamic_shared);
bool grids_prepare(void);
bool grid_try_start(struct grid *grid);
void block_finish(struct block *block);
void grids_abandon(int device);
void grids_freeze(int device, bool frozen);
void grids_discount(uint64_t paused_ns);
uint64_t grids_oldest_run_ns(int device, uint64_t now);

/* scheduler.c */
enum activity { ACTIVITY_BUSY, ACTIVITY_IDLE, ACTIVITY_NONE };
enum activity machine_run(void);
void scheduler_wake(struct warp *warp);
void scheduler_arm_fault(int number, enum gpusim_fault kind, uint64_t after);
void scheduler_wake_zombie(int device);

#endif
