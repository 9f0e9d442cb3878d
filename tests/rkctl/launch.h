/* Running rkctl-subject, and telling it what to do. */
#ifndef TESTS_RKCTL_LAUNCH_H
#define TESTS_RKCTL_LAUNCH_H

#include <stdio.h>
#include <sys/types.h>

struct subject {
    pid_t pid;
    FILE *input, *output;
    char said[1024];
};

struct subject launch(const char *name);
struct subject launch_running(const char *name);

/* Returns its answer. */
const char *tell(struct subject *subject, char letter);

/* Has it send a batch and read the replies. */
void work(struct subject *subject);

/* Returns the exit code, or -1 after a signal. */
int dismiss(struct subject *subject);

#endif
