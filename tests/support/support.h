/* What suites that drive a runtime share. Criterion's assertions, and so most of this file, work
 * only on a test's own thread. */
#ifndef TESTS_SUPPORT_SUPPORT_H
#define TESTS_SUPPORT_SUPPORT_H

#include <criterion/criterion.h>
#include <dlfcn.h>
#include <errno.h>
#include <rk/rk.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "gpusim/gpusim.h"
#include "support/payload.h"

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

/* For whatever should happen soon. Only a failing test waits this long. */
#define PATIENCE (30 * SECOND)

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

#define MUST(call)                                                                 \
    do {                                                                           \
        int must_status = (call);                                                  \
        if (must_status)                                                           \
            cr_assert_fail("%s gave %d: %s", #call, must_status, rk_last_error()); \
    } while (0)

/* The call returns `code`, and rk_last_error() holds `words`. */
#define MUST_FAIL(call, code, words)                                                             \
    do {                                                                                         \
        int must_status = (call);                                                                \
        cr_assert_eq(must_status, code, "%s gave %d, not %s: %s", #call, must_status, #code,     \
                     must_status ? rk_last_error() : "");                                        \
        cr_assert(strstr(rk_last_error(), words), "'%s' does not mention '%s'", rk_last_error(), \
                  words);                                                                        \
    } while (0)

#define MUST_EQUAL(actual, expected)                                                        \
    do {                                                                                    \
        long long must_actual = (long long)(actual), must_expected = (long long)(expected); \
        if (must_actual != must_expected)                                                   \
            cr_assert_fail("%s is %lld, not %lld", #actual, must_actual, must_expected);    \
    } while (0)

#define WAIT_UNTIL(condition)                                        \
    for (int64_t wait_end = rk_now_ns() + PATIENCE; !(condition);) { \
        if (rk_now_ns() > wait_end)                                  \
            cr_assert_fail("waited in vain for %s", #condition);     \
        sleep_ns(200 * MICROSECOND);                                 \
    }

static inline void sleep_ns(int64_t ns)
{
    struct timespec left = { ns / SECOND, ns % SECOND };
    while (nanosleep(&left, &left) && errno == EINTR)
        continue;
}

/* What RK_BACKEND asks for, or RK_BACKEND_AUTO. */
static inline rk_backend backend_under_test(void)
{
    const char *name = getenv("RK_BACKEND");
    for (rk_backend backend = RK_BACKEND_CUDA; name && backend <= RK_BACKEND_OPENCL; backend++)
        if (!strcmp(name, rk_backend_name(backend)))
            return backend;
    return RK_BACKEND_AUTO;
}

static inline bool is_on_device(void)
{
    return backend_under_test() == RK_BACKEND_CUDA || backend_under_test() == RK_BACKEND_OPENCL;
}

static inline void skip_on_opencl(const char *reason)
{
    if (backend_under_test() == RK_BACKEND_OPENCL)
        cr_skip_test("%s", reason);
}

/* `tools/dev cross-test` sets the variable. */
static inline void skip_under_qemu(const char *reason)
{
    if (getenv("QEMU_LD_PREFIX"))
        cr_skip_test("qemu-user %s", reason);
}

static inline rk_runtime_stats runtime_stats(rk_runtime *runtime)
{
    rk_runtime_stats stats = { .size = sizeof stats };
    MUST(rk_get_runtime_stats(runtime, &stats));
    return stats;
}

static inline rk_actor_stats actor_stats(rk_actor *actor)
{
    rk_actor_stats stats = { .size = sizeof stats };
    MUST(rk_get_actor_stats(actor, &stats));
    return stats;
}

/* For a test that makes messages fail, and checks them in a way of its own. */
static inline void drain_despite_failures(rk_actor *actor)
{
    int status = rk_drain(actor, PATIENCE);
    cr_assert(!status || status == -ENOMSG, "rk_drain gave %d: %s", status, rk_last_error());
}

/* Failover would let a test of the GPU pass on SIMD workers, and so hide a kernel that crashes. */
static inline void abort_if_gpu_is_lost(void *context, rk_log_level level, const char *sentence)
{
    (void)context;
    if (level != RK_LOG_ERROR || !strstr(sentence, " was lost"))
        return;
    fprintf(stderr, "%s\n", sentence);
    abort();
}

/* These take NULL or options whose `size` is left out, as in &(rk_actor_opts){ .keys = 8 }. */

static inline rk_runtime *open_runtime(const rk_module *module, const rk_runtime_opts *given)
{
    rk_runtime_opts opts = given ? *given : (rk_runtime_opts){ 0 };
    rk_runtime *runtime = NULL;
    opts.size = sizeof opts;
    opts.deadline_ns = opts.deadline_ns ? opts.deadline_ns : PATIENCE;
    if (!opts.log && getenv("RK_TEST_KEEPS_GPU"))
        opts.log = abort_if_gpu_is_lost;
    MUST(rk_open(module, &opts, &runtime));
    return runtime;
}

/* Unless the options choose a back end or a device, the actor has to run on the one under test. */
static inline rk_actor *spawn_actor(rk_runtime *runtime, const char *type,
                                    const rk_actor_opts *given)
{
    rk_actor_opts opts = given ? *given : (rk_actor_opts){ 0 };
    rk_actor *actor = NULL;
    opts.size = sizeof opts;
    MUST(rk_spawn(runtime, type, &opts, &actor));
    if (!opts.backend && !opts.device && backend_under_test())
        MUST_EQUAL(actor_stats(actor).backend, backend_under_test());
    return actor;
}

static inline rk_sender *open_sender(rk_actor *actor, const rk_sender_opts *given)
{
    rk_sender_opts opts = given ? *given : (rk_sender_opts){ 0 };
    rk_sender *sender = NULL;
    opts.size = sizeof opts;
    MUST(rk_sender_open(actor, &opts, &sender));
    return sender;
}

static inline rk_receiver *open_receiver(rk_actor *actor, const rk_receiver_opts *given)
{
    rk_receiver_opts opts = given ? *given : (rk_receiver_opts){ 0 };
    rk_receiver *receiver = NULL;
    opts.size = sizeof opts;
    MUST(rk_receiver_open(actor, &opts, &receiver));
    return receiver;
}

/* One actor with one sender and one receiver. */
struct rig {
    rk_runtime *runtime;
    rk_actor *actor;
    rk_sender *sender;
    rk_receiver *receiver;
};

struct rig_opts {
    rk_runtime_opts runtime;
    rk_actor_opts actor;
    rk_sender_opts sender;
    rk_receiver_opts receiver;
    bool unstarted;
};

static inline struct rig open_rig(const rk_module *module, const char *type,
                                  const struct rig_opts *opts)
{
    struct rig rig;
    rig.runtime = open_runtime(module, opts ? &opts->runtime : NULL);
    rig.actor = spawn_actor(rig.runtime, type, opts ? &opts->actor : NULL);
    rig.sender = open_sender(rig.actor, opts ? &opts->sender : NULL);
    rig.receiver = open_receiver(rig.actor, opts ? &opts->receiver : NULL);
    if (!opts || !opts->unstarted)
        MUST(rk_start(rig.runtime));
    return rig;
}

static inline rk_info receive(rk_receiver *receiver, void *data, size_t capacity)
{
    rk_info info = { .size = sizeof info };
    MUST(rk_recv(receiver, data, capacity, &info, PATIENCE));
    return info;
}

/* Ends the stream, which must hold no further output, and returns the actor's last figures. */
static inline rk_actor_stats finish_rig(struct rig *rig)
{
    rk_burst burst;
    MUST(rk_sender_close(rig->sender));
    MUST_EQUAL(rk_peek(rig->receiver, 1, &burst, PATIENCE), -ENODATA);
    rk_actor_stats stats = actor_stats(rig->actor);
    MUST(rk_close(rig->runtime));
    return stats;
}

/* NULL without the simulated GPU. It reads its knobs once, so set them before this. */
static inline void *find_in_simulator(const char *name)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    return driver ? dlsym(driver, name) : NULL;
}

static inline void *simulator_function(const char *name)
{
    void *function = find_in_simulator(name);
    if (!function)
        cr_skip_test("this needs the simulated GPU");
    return function;
}

/* A function of gpusim.h, as in SIMULATOR(gpusim_pause)(). Skips the test without one. */
#define SIMULATOR(name) ((__typeof__(&name))simulator_function(#name))

static inline void require_simulator(void)
{
    (void)SIMULATOR(gpusim_get_totals);
}

static inline struct gpusim_totals simulator_totals(void)
{
    struct gpusim_totals totals;
    SIMULATOR(gpusim_get_totals)(&totals);
    return totals;
}

#endif
