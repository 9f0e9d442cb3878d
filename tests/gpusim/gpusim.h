/* What the simulated GPU offers to tests. Fetch each function with dlsym from "libcuda.so.1":
 *
 *     gpusim_pause_fn *pause_gpu = (gpusim_pause_fn *)dlsym(library, "gpusim_pause");
 *
 * A real driver has none of them. Any thread may call them, with or without a context. */
#ifndef GPUSIM_H
#define GPUSIM_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Counts of all devices since the process began. One instruction counts once, however many lanes
 * run it. */
struct gpusim_totals {
    uint64_t host_reads;          /* loads from mapped host memory */
    uint64_t host_writes;         /* stores to mapped host memory */
    uint64_t bytes_read;          /* by those loads, summed over lanes */
    uint64_t bytes_written;       /* by those stores, summed over lanes */
    uint64_t system_fences;       /* releasing fences and release stores at system scope */
    uint64_t instructions;        /* all of them, idle polling included */
    uint64_t thread_instructions; /* the same, summed over lanes */
    uint64_t busy_instructions;   /* the clock of faults: no idle polling, and 0 until the first
                                     message or gpusim_arm_fault() */
    uint64_t launches;            /* kernels started */
    uint64_t longest_run_ns;      /* of one kernel, finished or not, less any pauses */
    uint64_t faults;              /* injected faults that have struck */
};

/* What lay, one after another, between the news and a store. */
struct gpusim_cost {
    uint32_t host_reads; /* bus round trips, counting the one that found the news */
    uint32_t system_fences;
};

struct gpusim_path {
    struct gpusim_cost stored;    /* up to the first store of the marker to host memory */
    struct gpusim_cost published; /* up to the first host store after a system fence covers it */
    bool is_published;            /* false until there has been such a store */
};

typedef void gpusim_totals_fn(struct gpusim_totals *totals);

/* Returns once every kernel is frozen and its stores have arrived. Pauses do not nest. */
typedef void gpusim_pause_fn(void);
typedef void gpusim_resume_fn(void);

/* Pause, begin, post a message, resume, await the reply, then ask for the path. It starts at the
 * first load that sees host memory changed since the begin. Until the end, no load is stale and
 * warps are not split, so that the counts repeat. Beginning again forgets the last trace. */
typedef void gpusim_trace_begin_fn(void);
typedef void gpusim_trace_end_fn(void);

/* False if no store on the path has held `marker` as an aligned 32-bit word. */
typedef bool gpusim_trace_path_fn(uint32_t marker, struct gpusim_path *path);

/* The host's loads cannot be seen, so this declares some: it reads every value that the GPU stores
 * in this mapped memory. A store over such a value is then a data race, unless its thread has
 * acquired something that the host wrote later. NULL withdraws all that were declared. */
typedef void gpusim_host_reads_fn(const void *memory, uint64_t bytes);

enum gpusim_fault { GPUSIM_NO_FAULT, GPUSIM_ECC, GPUSIM_ILLEGAL, GPUSIM_HANG, GPUSIM_ZOMBIE };

/* Strikes after that many more busy instructions, in place of any fault that has yet to strike.
 * With 0 it has struck on return or, if no kernel runs, strikes as the next one starts. */
typedef void gpusim_arm_fault_fn(enum gpusim_fault kind, uint64_t after);

/* The first is for the device of GPUSIM_FAULT_DEVICE. Each counts only its own instructions. */
typedef void gpusim_arm_fault_on_fn(int device, enum gpusim_fault kind, uint64_t after);

/* Lets the kernels that a zombie fault silenced run on. */
typedef void gpusim_wake_zombie_fn(void);

gpusim_totals_fn gpusim_get_totals;
gpusim_pause_fn gpusim_pause;
gpusim_resume_fn gpusim_resume;
gpusim_trace_begin_fn gpusim_trace_begin;
gpusim_trace_end_fn gpusim_trace_end;
gpusim_trace_path_fn gpusim_trace_path;
gpusim_host_reads_fn gpusim_host_reads;
gpusim_arm_fault_fn gpusim_arm_fault;
gpusim_arm_fault_on_fn gpusim_arm_fault_on;
gpusim_wake_zombie_fn gpusim_wake_zombie;

#ifdef __cplusplus
}
#endif

#endif
