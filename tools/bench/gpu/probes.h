/* What the host and the probe kernels share. Each word has one writer.
 *
 * Every probe takes (struct probe_page *page, uint64_t *device_words, uint32_t rounds) and runs one
 * thread in each block. `device_words` are two zeroed lines of device memory. */
#ifndef BENCH_GPU_PROBES_H
#define BENCH_GPU_PROBES_H

#include <stdalign.h>
#include <stdint.h>

/* No probe waits longer than this for the host or for another block. */
#define PROBE_PATIENCE_NS UINT64_C(10000000000)

enum { PROBE_LINE_WORDS = 16, PROBE_BRANCHES = 8, PROBE_CALLS = 128, PROBE_STEPS_A_CALL = 30 };

struct probe_page {
    alignas(128) uint64_t round; /* the host's, released after `fresh` holds the same number */
    alignas(128) uint64_t fresh;
    alignas(128) uint64_t answer; /* the GPU's from here on; the last round that it has read */
    alignas(128) uint64_t target; /* of the stores that are timed */
    alignas(128) uint64_t cycles; /* of all rounds */
    uint64_t ns;                  /* of the same time; only probe_clock gives it */
    uint64_t steps;               /* counted by the timed code, for the host to check */
};

#endif
