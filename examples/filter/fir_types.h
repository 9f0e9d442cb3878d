/* Types shared by the FIR actor and the programs that feed it. */
#ifndef EXAMPLES_FIR_TYPES_H
#define EXAMPLES_FIR_TYPES_H

#include <stdint.h>

enum { FIR_MAX_TAPS = 1024, FIR_FRAME = 1024 };

/* A stream's taps may be replaced as it runs, but not by a greater number of them. */
typedef struct fir_taps {
    float h[FIR_MAX_TAPS];
    int32_t count;
} fir_taps;

/* Samples of one channel. The message's length says how many; the reply has as many. */
typedef struct fir_frame {
    float x[FIR_FRAME];
} fir_frame;

#endif
