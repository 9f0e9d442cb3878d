/* Unit tests of handlers, with no runtime, no threads and no GPU; see docs/debugging.md. */
#ifndef RK_TESTING_H
#define RK_TESTING_H

#include "base.h"
#include "gpu.h"

typedef enum rk_handler_kind {
    RK_HANDLER_MESSAGE,
    RK_HANDLER_TICK,
    RK_HANDLER_EXPIRE,
    RK_HANDLER_END,
    RK_HANDLER_TIMER
} rk_handler_kind;

/* Where an output goes, and how much of it. */
typedef struct rk_test_output {
    uint64_t key;
    uint32_t length, port;
} rk_test_output;

/* One call of a handler. Sizes are in bytes, and nothing has to be aligned. */
typedef struct rk_test_call {
    size_t size;
    rk_handler_kind handler;
    uint32_t port; /* of a message */
    uint64_t key;
    int64_t time;       /* rk_time() */
    int64_t watermark;  /* a message is late if its time is above 0 and below this */
    const void *params; /* NULL for zeros */
    size_t params_size;
    void *state; /* is read and written; NULL for a new key whose state is of no interest */
    size_t state_size;
    const void *in;
    size_t length;
    void *out; /* an array of the type of output port 0; NULL discards the outputs */
    size_t out_size;
    rk_test_output *outputs; /* NULL, or room for as many as `out` has */
    void *buffers[RK_MAX_BUFFERS];
    int64_t timer; /* the key's, before the call and after it; 0 for none */
    /* Written by the call: */
    int32_t result;  /* the number of outputs, or the negative code that the message fails with */
    uint32_t forgot; /* 1 if the runtime would now free the key; `state` is then zeroed */
} rk_test_call;

/* Runs one handler of an actor type on the calling thread, between the type's attach and detach
 * handlers and with the checks of RK_CHECK. Returns 0 if it ran, whatever its `result`. After an
 * error, `call` and what it points at are unchanged, but for the buffers.
 * -EFAULT: a check has found a mistake, which rk_last_error() names.
 * -ENOENT: there is no such type, or it has no such handler.
 * -EINVAL: a size is not that of its type. -EMSGSIZE: `length` is beyond the port's type.
 * -ENOBUFS: the outputs do not fit `out`. */
RK_API int rk_test_handler(const rk_module *module, const char *type, rk_test_call *call);

#endif
