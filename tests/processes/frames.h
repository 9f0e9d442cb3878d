/* A message so large that other blocks fetch it for its team. */
#ifndef PROCESSES_FRAMES_H
#define PROCESSES_FRAMES_H

#include <stdint.h>

enum { FRAME_WORDS = 8192 };

typedef struct {
    uint64_t words[FRAME_WORDS];
} frame;

#endif
