/* Handles and conventions shared by every call.
 *
 * A call returns 0 or a negative errno, and rk_last_error() then says why. An option struct starts
 * with `size`, which RK_OPTS() and RK_INIT() set; a zero field, or NULL for the whole struct,
 * means the default. Times are in nanoseconds.
 *
 * Later releases may lengthen a struct that starts with `size`, give a meaning to a `reserved`
 * field, and add values to an enum. Nothing else about them changes.
 *
 * Any call that waits can also return:
 *   -EAGAIN     the timeout was 0 or less, and the call would have had to wait
 *   -ETIMEDOUT  the timeout passed
 *   -ECANCELED  rk_interrupt() was called
 *   -ENOTCONN   it waited for 2 s and rk_start() had still not been called
 *   -EIO        the actor has failed, or one that it is connected to; the error names the cause
 * In a forked child, the parent's handles give -ECHILD. */
#ifndef RK_BASE_H
#define RK_BASE_H

#include <errno.h>
#include <stddef.h>
#include <stdint.h>

#include "options.h"

#define RK_VERSION_MAJOR 0
#define RK_VERSION_MINOR 2
#define RK_VERSION_PATCH 0

#ifdef __cplusplus
#define RK_API extern "C" __attribute__((visibility("default")))
#else
#define RK_API __attribute__((visibility("default")))
#endif

#define RK_US INT64_C(1000)
#define RK_MS INT64_C(1000000)
#define RK_SECOND INT64_C(1000000000)
#define RK_FOREVER INT64_MAX

#define RK_NAME_SIZE 64  /* names hold 1 to 63 bytes */
#define RK_TEXT_SIZE 320 /* sentences, with their terminating zero */

typedef struct rk_module rk_module;
typedef struct rk_runtime rk_runtime;
typedef struct rk_actor rk_actor;
typedef struct rk_sender rk_sender;
typedef struct rk_receiver rk_receiver;

typedef enum rk_backend {
    RK_BACKEND_AUTO,
    RK_BACKEND_CUDA,
    RK_BACKEND_SIMD,
    RK_BACKEND_OPENCL
} rk_backend;

#ifdef __cplusplus
static_assert(sizeof(rk_backend) == 4, "rk's enums have 32 bits: leave out -fshort-enums");
#else
_Static_assert(sizeof(rk_backend) == 4, "rk's enums have 32 bits: leave out -fshort-enums");
#endif

/* What travels beside each message. */
typedef struct rk_envelope {
    uint64_t key;
    uint32_t length;
    uint32_t mark; /* the runtime's own */
} rk_envelope;

/* The cause and remedy of this thread's last failed call; valid until its next one. */
RK_API const char *rk_last_error(void);

/* Lets a library built on rk explain its own failures the same way. Copies up to 511 bytes. */
RK_API void rk_set_last_error(const char *sentence);

/* The version of the library in use, as "major.minor.patch". */
RK_API const char *rk_version(void);

/* CLOCK_MONOTONIC, the clock of timer ticks and of statistics. */
RK_API int64_t rk_now_ns(void);

/* "auto", "cuda", "opencl" or "simd". */
RK_API const char *rk_backend_name(rk_backend backend);

#endif
