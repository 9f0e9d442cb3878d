/* Every time and size that the model assumes, for an NVIDIA H200. They were checked once against
 * that GPU's measurements (docs/simulator.md), and change only with a new measurement.
 *
 * Times are in cycles. Each has its source:
 *   measured   on the H200 of docs/performance.md
 *   published  microbenchmarks of Hopper (arXiv 2402.13499 and 2501.12084), or of a B300 (the
 *              QuickRunCUDA repository), or a value in the range that they give
 *   fitted     chosen after seeing the H200's results
 *   guessed    none of these */
#ifndef GPUMODEL_CONSTANTS_H
#define GPUMODEL_CONSTANTS_H

#define CYCLES_PER_NS 1.98    /* the H200's highest clock */
#define BUS_BYTES_PER_NS 50.0 /* each way; guessed from 42 GB/s measured for copies */

enum {
    /* The bus. Host memory is read when a load issues, and written when a store does. */
    HOST_READ = 2534,    /* fitted to the bare flag: 1.28 us, where 1.06 us was measured */
    HOST_TURN = 594,     /* guessed: 0.3 us from a reply to the next message */
    HOST_BACKLOG = 600,  /* guessed: stores that may queue for the bus before a warp waits */
    SYSTEM_FENCE = 1228, /* measured: 0.62 us */
    RELAUNCH = 158600,   /* measured: a trip takes 80.1 us more once the kernel has left */

    /* Memory on the GPU. */
    SHARED_LOAD = 29,        /* published */
    GENERIC_EXTRA = 4,       /* guessed: for reaching shared memory by a generic address */
    SHARED_ATOMIC = 60,      /* guessed */
    ATOMIC_CONFLICT = 2,     /* guessed: for each further lane with the same address */
    CONSTANT_LOAD = 30,      /* guessed */
    L1_LOAD = 33,            /* published */
    L2_LOAD = 264,           /* published */
    L2_STRONG_LOAD = 336,    /* published: the middle of 258 to 414 */
    L2_STORE = 490,          /* until other blocks see it; from the published 1,110 SM to SM */
    DEVICE_FENCE = 290,      /* published */
    DEVICE_FENCE_BUSY = 780, /* published: with stores in flight */
    BLOCK_FENCE = 16,        /* guessed */
    L1_INVALIDATION = 10,    /* guessed */
    L1_SECTORS = 6000,       /* guessed: of 32 bytes each */

    /* Instructions whose encoding does not give their time. */
    OPERAND_READ = 12,     /* guessed: until an instruction's source registers are free */
    SHORT_RESULT = 10,     /* guessed: any result that is not listed here */
    TO_UNIFORM = 12,       /* guessed */
    SLOW_MATH = 23,        /* guessed: conversions, bit counts and special functions */
    SPECIAL_REGISTER = 36, /* guessed */
    TIMER_READ = 32,       /* published */
    SHUFFLE = 24,          /* published */
    MATCH_EACH_VALUE = 11, /* on top of a shuffle; from the published 375 for 32 values */
    REDUCTION = 44,        /* guessed */
    BARRIER = 28,          /* published */
    TAKEN_BRANCH = 10,     /* guessed */
    RECONVERGENCE = 10,    /* guessed */
    LANE_SWITCH = 20,      /* guessed, so that a divergent region takes about the published 90 */

    /* Instruction fetch, in lines of 128 bytes. */
    CODE_CACHE_LINES = 1024, /* fitted: 128 KiB */
    CODE_MISS = 90,          /* guessed: after a jump */
    CODE_NEXT_LINE = 24      /* guessed: between missing lines that follow each other */
};

#endif
