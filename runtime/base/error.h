/* The per-thread sentence behind rk_last_error(), and size-first structs. */
#ifndef RK_BASE_ERROR_H
#define RK_BASE_ERROR_H

#include <errno.h>
#include <rk/base.h>

void rk_set_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Records the sentence and yields `status`, a negative errno. */
#define rk_fail(status, ...) rk_status_after(status, (rk_set_error(__VA_ARGS__), 0))

static inline int rk_status_after(int status, int recorded)
{
    (void)recorded;
    return status;
}

extern _Thread_local const char *rk_error_sentence __attribute__((tls_model("initial-exec")));

/* For results that a polling loop sees all the time: it formats nothing. */
static inline int rk_fail_plainly(int status, const char *literal)
{
    rk_error_sentence = literal;
    return status;
}

static inline int rk_fail_as_interrupted(void)
{
    return rk_fail_plainly(-ECANCELED, "the wait was ended by rk_interrupt()");
}

/* Records the sentence with ": " and errno's text after it, and keeps errno. */
void rk_set_system_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

static inline int rk_errno_status(void)
{
    int code = errno;
    return code > 0 ? -code : -EIO;
}

#define rk_fail_errno(...) (rk_set_system_error(__VA_ARGS__), rk_errno_status())

/* Copies the caller's struct, which may be NULL, older or newer, over a zeroed `known`. */
int rk_read_options(void *known, size_t known_size, const void *given, const char *type);

/* Fills as much of the caller's struct as its size field allows, zeroing what we do not know. */
int rk_write_result(void *given, const void *known, size_t known_size, const char *type);

/* Refuses an empty or overlong name, or one with '/'. `what` is "runtime" or "actor". */
int rk_check_name(const char *name, const char *what);

#endif
