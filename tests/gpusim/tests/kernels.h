/* What the test kernels and their hosts agree on. */
#ifndef GPUSIM_TEST_KERNELS_H
#define GPUSIM_TEST_KERNELS_H

#include <stdint.h>

/* No kernel waits longer than this, so that each ends by itself on hardware. */
#define PATIENCE_NS 20000000000u

struct mixed {
    uint8_t tag;
    double scale;
    int16_t steps[5];
    uint64_t out;
};

enum { WARP_RESULTS = 12 };

struct counters {
    uint32_t sum, wrapped, maximum, bits, lock, guarded, arrivals, total;
    int32_t minimum;
    float real;
    uint64_t wide;
    uint32_t parts[8];
};

/* One ring each way. Block 0 takes a batch of requests from the host and hands it, through device
 * memory, to the last block, which replies. */
enum { RING_SLOTS = 64, SLOT_WORDS = 16, RING_THREADS = 256 };
enum { BATCH_SLOTS = RING_THREADS / SLOT_WORDS };

struct ring {
    uint32_t requests[RING_SLOTS][SLOT_WORDS], replies[RING_SLOTS][SLOT_WORDS];
    uint32_t posted, gap_1[15], stop, gap_2[15], replied, gap_3[15], ready;
};

struct handoff {
    uint32_t words[RING_SLOTS][SLOT_WORDS];
    uint32_t passed;
};

#define RING_STOPPED UINT32_MAX
#define REPLY_TO(word) ((word)*3 + 1)

enum ring_flaw {
    FLAW_NONE,
    FLAW_NO_HOST_ACQUIRE,
    FLAW_NARROW_HOST_ACQUIRE,
    FLAW_NON_COHERENT_LOAD,
    FLAW_NO_BARRIER_AFTER_POLL,
    FLAW_NO_HANDOFF_RELEASE,
    FLAW_NO_HANDOFF_ACQUIRE,
    FLAW_NO_BARRIER_BEFORE_REPLY,
    FLAW_NO_HOST_FENCE,
    FLAW_NARROW_HOST_FENCE,
    FLAW_COUNT,
};

/* For kernels that wait until the host says go. */
struct gate {
    uint64_t pair[2], echo[2];
    uint32_t go, gap_1[7], ready, result, gap_2[14], chain[4][16];
};

enum hand_over { WIDE_ENOUGH, NARROW_RELEASE, NARROW_ACQUIRE };

enum litmus { LITMUS_RELAXED, LITMUS_FENCED };
enum { LITMUS_ROUNDS = 300 };

struct litmus_test {
    uint32_t kind;
    uint32_t first[LITMUS_ROUNDS], second[LITMUS_ROUNDS], seen[2][LITMUS_ROUNDS];
};

#endif
