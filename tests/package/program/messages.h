#ifndef MESSAGES_H
#define MESSAGES_H

#ifndef GAIN
#define GAIN 2
#endif

enum { SAMPLES = 256, OFFSET = 1 };

typedef struct {
    float x[SAMPLES];
} frame;

#endif
