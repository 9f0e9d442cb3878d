#include "supervisor/control/server.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/thread.h"
#include "graph/graph.h"
#include "stats/stats_folder.h"
#include "supervisor/control/callers.h"
#include "supervisor/control/request.h"
#include "supervisor/supervisor.h"

#define REQUEST_PATIENCE_NS (5 * RK_SECOND) /* from a connection to its request */
#define SHORTAGE_NAP_NS (100 * RK_MS)

enum { BACKLOG = 64 };
enum { WAKE, LISTENER, FOLDER, DESCRIPTORS };

/* One thread attends to the socket and never waits for the graph. The graph takes one change at a
 * time, so one more thread, which lasts for one request, is enough to carry requests out. */
struct rk_control {
    rk_runtime *runtime;
    uid_t owner;
    int fds[DESCRIPTORS]; /* -1 if unused; they change only while forks are held off */
    struct rk_caller callers[RK_CONTROL_PLACES];
    struct rk_caller *served; /* by `request_thread`, or NULL */
    char entry[RK_STATS_ENTRY_SIZE];
    struct stat bound;
    struct rk_fork_hook fork_hook;
    pthread_t thread, request_thread;
    bool has_entry, has_thread, leaving;
};

static void close_one(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

/* Async-signal-safe. */
static void close_all(void *context)
{
    struct rk_control *control = context;
    for (int at = 0; at < DESCRIPTORS; at++)
        close_one(&control->fds[at]);
    for (int at = 0; at < RK_CONTROL_PLACES; at++)
        close_one(&control->callers[at].fd);
}

static void dismiss(struct rk_caller *caller)
{
    rk_fork_hold_off();
    close_one(&caller->fd);
    rk_fork_allow();
}

static void hear(const struct rk_control *control, struct rk_caller *caller)
{
    int status = rk_control_read(caller->fd, control->owner, &caller->request);
    if (!status)
        caller->state = RK_CALLER_WAITING;
    else if (status != -EAGAIN)
        dismiss(caller);
}

static void admit(struct rk_control *control)
{
    struct rk_caller *caller = rk_callers_free_place(control->callers);
    rk_fork_hold_off();
    caller->fd = accept4(control->fds[LISTENER], NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    bool failed = caller->fd < 0 && errno != EAGAIN;
    rk_fork_allow();
    if (failed) /* out of descriptors or memory, with the caller still waiting: do not spin */
        rk_nap(SHORTAGE_NAP_NS);
    if (caller->fd < 0)
        return;
    caller->state = RK_CALLER_SILENT;
    caller->process = rk_control_peer(caller->fd).pid;
    caller->came_at = caller->queued_at = rk_now_ns();
    hear(control, caller);
    struct rk_caller *surplus = rk_callers_surplus(control->callers);
    if (surplus)
        dismiss(surplus);
}

static void wake(const struct rk_control *control)
{
    (void)eventfd_write(control->fds[WAKE], 1); /* it fails only on a count near 2^64 */
}

static void *carry_out_request(void *argument)
{
    const struct rk_control *control = argument;
    rk_control_answer(control->runtime, control->served->fd, &control->served->request);
    wake(control);
    return NULL;
}

static void end_turn(struct rk_control *control)
{
    rk_callers_requeue(control->callers, control->served->process);
    dismiss(control->served);
    control->served = NULL;
}

static void begin_turn(struct rk_control *control)
{
    while (!control->served && (control->served = rk_callers_next(control->callers))) {
        control->served->state = RK_CALLER_SERVED;
        int status = rk_thread_start(&control->request_thread, "rk-request", NULL,
                                     carry_out_request, control);
        if (status) {
            rk_control_refuse(control->served->fd, status);
            end_turn(control);
        }
    }
}

/* What poll() has found. */
struct readiness {
    bool woken, has_newcomer;
    bool callers[RK_CONTROL_PLACES]; /* a silent one has spoken, or any has hung up */
};

/* Returns whether it has filled in `ready`. It polls only descriptors in use, as poll() refuses
 * more entries than the process may have descriptors. */
static bool await_work(const struct rk_control *control, struct readiness *ready)
{
    enum { FIRST_CALLER = LISTENER + 1 };
    struct pollfd polled[FIRST_CALLER + RK_CONTROL_PLACES] = {
        [WAKE] = { control->fds[WAKE], POLLIN, 0 },
        [LISTENER] = { control->fds[LISTENER], POLLIN, 0 },
    };
    int places[FIRST_CALLER + RK_CONTROL_PLACES], count = FIRST_CALLER;
    int64_t deadline = RK_FOREVER;
    for (int at = 0; at < RK_CONTROL_PLACES; at++) {
        const struct rk_caller *caller = &control->callers[at];
        if (caller->fd < 0 || caller->state == RK_CALLER_SERVED)
            continue;
        bool is_silent = caller->state == RK_CALLER_SILENT;
        if (is_silent)
            deadline = RK_MIN(deadline, caller->came_at + REQUEST_PATIENCE_NS);
        places[count] = at;
        polled[count++] = (struct pollfd){ caller->fd, is_silent ? POLLIN : 0, 0 };
    }
    if (poll(polled, (nfds_t)count, rk_control_ms_until(deadline)) < 0)
        return false;
    *ready = (struct readiness){ polled[WAKE].revents, polled[LISTENER].revents };
    while (count-- > FIRST_CALLER)
        ready->callers[places[count]] = polled[count].revents;
    return true;
}

static void attend(struct rk_control *control, const struct readiness *ready)
{
    for (int at = 0; at < RK_CONTROL_PLACES; at++) {
        struct rk_caller *caller = &control->callers[at];
        bool is_silent = caller->fd >= 0 && caller->state == RK_CALLER_SILENT;
        if (ready->callers[at] && is_silent)
            hear(control, caller);
        else if (ready->callers[at] ||
                 (is_silent && rk_now_ns() >= caller->came_at + REQUEST_PATIENCE_NS))
            dismiss(caller);
    }
    if (ready->has_newcomer)
        admit(control);
}

/* A wake means that the request is done, or that the runtime closes and must wait for it. */
static void await_request(struct rk_control *control)
{
    eventfd_t count;
    if (control->served) {
        pthread_join(control->request_thread, NULL);
        end_turn(control);
    }
    (void)eventfd_read(control->fds[WAKE], &count); /* it fails only if there is nothing to clear */
}

static void *serve(void *argument)
{
    struct rk_control *control = argument;
    while (!rk_load_relaxed(&control->leaving)) { /* the wake publishes it */
        struct readiness ready;
        begin_turn(control);
        if (!await_work(control, &ready)) {
            rk_nap(SHORTAGE_NAP_NS);
            continue;
        }
        if (ready.woken)
            await_request(control);
        attend(control, &ready);
    }
    await_request(control);
    return NULL;
}

static int bind_entry(struct rk_control *control)
{
    int folder = control->fds[FOLDER], listener = control->fds[LISTENER];
    struct sockaddr_un address = rk_control_address(folder, control->entry);
    (void)fchmod(listener, 0600); /* bind() starts from this mode, which is checked below */
    if (bind(listener, (const struct sockaddr *)&address, sizeof address) != 0 ||
        fstatat(folder, control->entry, &control->bound, AT_SYMLINK_NOFOLLOW) != 0)
        return rk_fail_errno("cannot create %s/%s", rk_stats_folder_path(), control->entry);
    control->has_entry = true;
    if (((control->bound.st_mode & 0777) != 0600 &&
         fchmodat(folder, control->entry, 0600, AT_SYMLINK_NOFOLLOW) != 0) ||
        listen(listener, BACKLOG) != 0)
        return rk_fail_errno("cannot listen on %s/%s", rk_stats_folder_path(), control->entry);
    return 0;
}

static int open_descriptors(void *context)
{
    struct rk_control *control = context;
    int *fds = control->fds;
    fds[FOLDER] = rk_stats_folder_open();
    if (fds[FOLDER] < 0)
        return fds[FOLDER];
    rk_stats_remove_socket(fds[FOLDER], control->runtime->about.name);
    if (control->runtime->setup.opts.flags & RK_NO_CONTROL)
        return 0;
    fds[WAKE] = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (fds[WAKE] >= 0)
        fds[LISTENER] = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    return fds[LISTENER] < 0 ? rk_fail_errno("cannot make a socket") : bind_entry(control);
}

int rk_control_open(rk_runtime *runtime)
{
    struct rk_control *control = malloc(sizeof *control);
    if (!control)
        return rk_fail(-ENOMEM, "no memory for a control socket");
    *control = (struct rk_control){ .runtime = runtime,
                                    .owner = geteuid(),
                                    .fork_hook = { .in_child = close_all, .context = control } };
    for (int at = 0; at < DESCRIPTORS; at++)
        control->fds[at] = -1;
    for (int at = 0; at < RK_CONTROL_PLACES; at++)
        control->callers[at].fd = -1;
    rk_stats_entry(control->entry, RK_STATS_CONTROL, runtime->about.name);
    runtime->supervisor->control = control;

    int status = rk_fork_hook_add(&control->fork_hook, open_descriptors);
    if (!status && control->has_entry) {
        status = rk_thread_start(&control->thread, "rk-control", NULL, serve, control);
        control->has_thread = !status;
    }
    if (!control->has_thread)
        rk_control_close(runtime);
    return status;
}

/* If somebody removed our files, the name may be another runtime's by now. */
static void remove_entry(const struct rk_control *control)
{
    struct stat named;
    if (fstatat(control->fds[FOLDER], control->entry, &named, AT_SYMLINK_NOFOLLOW) == 0 &&
        named.st_dev == control->bound.st_dev && named.st_ino == control->bound.st_ino)
        unlinkat(control->fds[FOLDER], control->entry, 0); /* else the name's next owner does */
}

void rk_control_close(rk_runtime *runtime)
{
    struct rk_control *control = runtime->supervisor->control;
    if (!control)
        return;
    if (control->has_entry)
        remove_entry(control);
    if (control->has_thread) {
        rk_store_relaxed(&control->leaving, true);
        wake(control);
        pthread_join(control->thread, NULL);
    }
    rk_fork_hold_off();
    close_all(control);
    rk_fork_allow();
    rk_fork_hook_remove(&control->fork_hook);
    free(control);
    runtime->supervisor->control = NULL;
}
