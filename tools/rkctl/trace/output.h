/* A file that takes the place of an existing one only once it is whole. */
#ifndef RKCTL_TRACE_OUTPUT_H
#define RKCTL_TRACE_OUTPUT_H

#include <stdbool.h>
#include <stdio.h>

struct output {
    FILE *stream;
    char *draft, *target; /* NULL for a pipe or a device, which is written directly */
};

/* "-" is standard output. These return false with errno set. */
bool output_open(struct output *output, const char *path);
bool output_commit(struct output *output);

/* Removes a draft that was not committed. Call it whatever the results. */
void output_close(struct output *output);

#endif
