/* Sending requests and collecting their replies in one thread. Nothing here touches Python. */
#ifndef RK_PYTHON_EXCHANGE_H
#define RK_PYTHON_EXCHANGE_H

#include <rk/rk.h>
#include <stdbool.h>

/* A sender with RK_COMPLETIONS, and the receiver of its replies. */
struct line {
    rk_sender *sender;
    rk_receiver *receiver;
    size_t in_size, out_size, max_outputs;
    size_t window;   /* the most open requests; all their replies fit in the receiver's ring */
    size_t open;     /* requests whose completion is still to be read */
    bool needs_tags; /* replies may come in another order than their requests */
};

struct exchange {
    const char *requests;
    const uint64_t *keys; /* or NULL */
    size_t count, sent, completed;

    char *replies;
    int64_t *origins;      /* the index of each reply's request; or NULL */
    size_t room, received; /* in replies */

    size_t failures, first_failed;
    int first_error;
};

enum { EXCHANGE_NEEDS_ROOM = 1 };

/* Sends the first request if it can at once, so that the actor works while the caller prepares. */
void exchange_begin(struct line *line, struct exchange *job);

/* Returns 0 once every request is complete, and -ETIMEDOUT after `slice_ns`, to be called again.
 * Replies that an earlier exchange left on the line are discarded first. */
int exchange_run(struct line *line, struct exchange *job, int64_t slice_ns);

#endif
