/* The senders and receivers that other processes have attached to a runtime. */
#ifndef RKCTL_ATTACHED_H
#define RKCTL_ATTACHED_H

#include "survey.h"

struct attached {
    int64_t pid;
    char name[RK_NAME_SIZE];
    const char *actor; /* its name, in the survey */
    const char *kind;  /* "sender" or "receiver" */
    uint32_t port;
    size_t link; /* its index */
};

/* In order of pid, and then of link. The caller frees the list. */
struct attached *attached_list(const struct surveyed *found, size_t *count);

#endif
