/* The messages of isa_actors.c. */
#ifndef TESTS_MACHINE_ISA_H
#define TESTS_MACHINE_ISA_H

#include <stdint.h>

enum { WAVE_SAMPLES = 203 }; /* no multiple of any vector's length */

typedef struct wave {
    int32_t samples[WAVE_SAMPLES];
} wave;

typedef struct terms {
    float a, b, c;
} terms;

#endif
