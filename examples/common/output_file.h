/* A file that takes its name only once it is complete, so that a failure leaves the old one. */
#ifndef EXAMPLES_OUTPUT_FILE_H
#define EXAMPLES_OUTPUT_FILE_H

#include <limits.h>

typedef struct output_file {
    const char *path;
    char target[PATH_MAX];    /* where `path` leads, through any links */
    char temporary[PATH_MAX]; /* beside the target; "" for a device or a pipe, written in place */
    int fd;
} output_file;

void output_file_open(output_file *output, const char *path);
void output_file_commit(output_file *output);

_Noreturn void cannot_write(const output_file *output, const char *cause);

#endif
