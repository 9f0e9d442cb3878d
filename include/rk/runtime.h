/* Opening, starting and closing a runtime. Any thread may make these calls. */
#ifndef RK_RUNTIME_H
#define RK_RUNTIME_H

#include "base.h"
#include "events.h"
#include "supervision.h"

#define RK_MAX_RUNTIMES 4096 /* that one process has open */
#define RK_MAX_WORKERS 1024

/* rk_open() refuses a module whose types go past these. */
#define RK_MAX_TYPE_SIZE (1 << 30) /* also of all the outputs of one call */
#define RK_MAX_ALIGNMENT 128
#define RK_MAX_OUTPUTS 65536

/* When the kernel is on the GPU. While it is, the program's own cuMemFree, module loads and
 * device syncs wait for it. */
typedef enum rk_residency {
    RK_LEASED,      /* exits when idle, and at the end of each lease */
    RK_RESIDENT,    /* exits only for changes: the lowest jitter */
    RK_EVENT_DRIVEN /* launched when work waits, and exits once that is done */
} rk_residency;

typedef enum rk_log_level { RK_LOG_ERROR, RK_LOG_WARNING, RK_LOG_INFO } rk_log_level;

/* May be called from any thread, and must not call into the runtime. */
typedef void rk_log_fn(void *context, rk_log_level level, const char *sentence);

/* Opens no control socket, so rkctl can only watch, and no process can attach. RK_CONTROL=off sets
 * it too. */
#define RK_NO_CONTROL UINT64_C(1)

typedef struct rk_runtime_opts {
    size_t size;
    const char *name;       /* as rkctl shows it; default PROGRAM-PID */
    rk_backend backend;     /* RK_BACKEND=auto|cuda|opencl|simd overrides it */
    uint32_t device;        /* ordinal of the default device; an actor may name another */
    rk_residency residency; /* RK_RESIDENCY=leased|resident|event-driven overrides it */
    uint32_t workers;       /* most SIMD workers; default: the usable CPUs less one, or `cpus` */
    const char *cpus;       /* pins one worker to each CPU of a list such as "2,4-7" */
    const char *isa;        /* "sse2", "avx2", "avx512" or "neon"; RK_ISA overrides it */
    int64_t spin_ns;        /* before a worker or waiter sleeps; default 50 us; may be RK_FOREVER */
    int64_t lease_ns;       /* default 100 ms */
    int64_t idle_ns;        /* before a leased kernel exits for lack of work; default 10 ms */
    int64_t deadline_ns;    /* of running time, for rk_close and for changes; default 10 s */
    rk_log_fn *log;
    void *log_context;
    rk_recovery recovery; /* RK_RECOVERY=failover|stop|fresh overrides it */
    /* For failover, the ring into a GPU shard also keeps messages that were handled since the last
     * checkpoint: up to this many times its capacity in all. A power of two; default 16. */
    uint32_t retention;
    int64_t checkpoint_ns; /* the longest that a busy kernel runs without one; default 100 ms */
    /* A kernel that shows no life for this long is given up, so it must exceed the slowest handler.
     * Default 2 s; may be RK_FOREVER; RK_SILENCE_MS overrides it. */
    int64_t silence_ns;
    rk_event_fn *on_event;
    void *event_context;
    uint64_t flags; /* RK_NO_CONTROL */
    /* A folder, made if need be, from whose snapshot rk_start() goes on. The runtime saves one
     * there every `snapshot_ns` and when it closes, so a pipeline from files to files has each
     * message take effect exactly once, however often it is killed. Nothing can be added to the
     * graph after rk_start(). docs/snapshots.md has the rules. */
    const char *snapshot_dir;
    int64_t snapshot_ns; /* default 10 s; RK_FOREVER: only at the start and the close */
} rk_runtime_opts;

/* The CPUs that this thread's affinity mask and the cgroup's quota allow; at least 1. */
RK_API uint32_t rk_usable_cpus(void);

/* Picks the back end and claims the name. RK_BACKEND_AUTO tries CUDA and then an OpenCL GPU, and
 * falls back to SIMD workers and records why. A back end that is named fails with -ENODEV instead.
 * -EEXIST: a live runtime has the name. -EINVAL: a bad name or option. -ENOSPC: no room in shared
 * memory. -EPROTO: the module was built for another wire version. -EPERM: something that is not
 * this user's stats file stands in its place. -EBUSY: another runtime has the snapshot_dir. */
RK_API int rk_open(const rk_module *module, const rk_runtime_opts *opts, rk_runtime **runtime);

/* Lets handlers run. What was sent before waits in the rings. With a snapshot_dir, it first
 * restores the runtime and saves it, and has the errors of those calls; nothing may be sent before.
 */
RK_API int rk_start(rk_runtime *runtime);

/* Makes every wait, now and later, return -ECANCELED. Later changes to the graph and snapshots
 * still work, and another call of this ends one that waits. It does not reach handles in other
 * processes. Safe in a signal handler. */
RK_API void rk_interrupt(rk_runtime *runtime);

/* 1 once rk_interrupt() has been called, or else 0: a way out for the program's own waits. */
RK_API int rk_is_interrupted(const rk_runtime *runtime);

/* Closes every sender, discards unread outputs, lets the actors handle what they accepted, then
 * frees the runtime and all its handles. An actor that the program has paused handles nothing more;
 * one paused through rkctl is resumed. No other thread may still be using the handles:
 * rk_interrupt() and join first. Accepts NULL. Sinks write the rest of their outputs unless it was
 * interrupted, and a source's or a sink's error that no call has returned becomes the result. So
 * does that of an open journal, which is synced first. -EIO: an actor had failed. -ENOMSG: messages
 * were lost, and no call has told of them; see rk_error_policy. After both, all is freed.
 * -ETIMEDOUT: the deadline passed; what a stuck handler or event callback can reach is then left
 * allocated. -EDEADLK: the event callback made this call, which then does nothing.
 *
 * With a snapshot_dir it first saves a snapshot, whose error may become the result. It then ends no
 * stream, as the next run goes on with them. */
RK_API int rk_close(rk_runtime *runtime);

#endif
