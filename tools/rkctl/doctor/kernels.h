/* What the probe kernels and the host share. Each word has one writer.
 *
 * Every kernel takes (struct probe_page *page, uint64_t limit_ns, uint64_t mode), runs one thread
 * in each block, and leaves by itself once limit_ns has passed on the GPU's own timer. */
#ifndef RKCTL_DOCTOR_KERNELS_H
#define RKCTL_DOCTOR_KERNELS_H

#include <stdalign.h>
#include <stdint.h>

enum { MOST_POLLERS = 100, SLOT_WORDS = 8, TIMING_ROUNDS = 1000 };

/* In a doorbell, it tells the kernel to leave. */
#define PROBE_STOP UINT64_MAX

/* A word whose halves show whether they belong together. */
#define PROBE_PATTERN(count) ((uint64_t)(uint32_t)(count)*UINT64_C(0x100000001))
#define PROBE_IS_WHOLE(word) ((uint32_t)(word) == (uint32_t)((word) >> 32))

struct probe_line {
    alignas(128) uint64_t words[16];
};

enum { WIDTH_8, WIDTH_16, WIDTH_64, WIDTHS };

/* What one side writes and the other reads. */
struct probe_side {
    struct probe_line bells[MOST_POLLERS]; /* one for each block, in word 0 */
    struct probe_line slot;
    struct probe_line patterns[WIDTHS];
};

struct probe_results {
    uint64_t longest_gap_ns;
    uint64_t changes, torn[WIDTHS];
    uint64_t stale_plain, stale_strong;
    uint64_t timer_step_ns, reads_ns, stores_ns, fences_ns;
};

struct probe_page {
    struct probe_side host, device;
    struct probe_line started; /* the device writes these three */
    struct probe_line left;    /* released after the results */
    struct probe_results results;
};

enum { SPIN_UNTIL_STOPPED, SPIN_HUNG };       /* probe_spin: beats in device bell 0 */
enum { SLOTS_ORDERED, SLOTS_UNORDERED };      /* probe_slots */
enum { FAULT_BY_TRAP, FAULT_BY_BAD_ADDRESS }; /* probe_fault */

/* NULL in a build without nvcc. */
const void *probe_image(void);

#endif
