#include "control/server.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/thread.h"
#include "control/protocol.h"
#include "control/request.h"
#include "graph/graph.h"
#include "telemetry/stats_folder.h"

#define REQUEST_PATIENCE_NS (5 * RK_SECOND) /* from a connection to its request */
#define SHORTAGE_NAP_NS (100 * RK_MS)

enum { MOST_CALLERS = 16, BACKLOG = 64 };
enum { FOLDER, LEAVE, LISTENER, FIRST_CALLER, DESCRIPTORS = FIRST_CALLER + MOST_CALLERS };

struct rk_control {
    rk_runtime *runtime;
    uid_t owner;
    int fds[DESCRIPTORS]; /* -1 if unused; they change only while forks are held off */
    int64_t deadlines[DESCRIPTORS];
    char entry[RK_STATS_ENTRY_SIZE];
    struct stat bound;
    struct rk_fork_hook fork_hook;
    pthread_t thread;
    bool has_entry, has_thread, leaving;
};

static void close_one(struct rk_control *control, int at)
{
    if (control->fds[at] >= 0)
        close(control->fds[at]);
    control->fds[at] = -1;
}

/* Async-signal-safe. */
static void close_all(void *control)
{
    for (int at = 0; at < DESCRIPTORS; at++)
        close_one(control, at);
}

static int free_place(const struct rk_control *control)
{
    for (int at = FIRST_CALLER; at < DESCRIPTORS; at++)
        if (control->fds[at] < 0)
            return at;
    return 0;
}

static void admit(struct rk_control *control, int place)
{
    rk_fork_hold_off();
    control->fds[place] = accept4(control->fds[LISTENER], NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    bool failed = control->fds[place] < 0 && errno != EAGAIN;
    rk_fork_allow();
    control->deadlines[place] = rk_deadline(REQUEST_PATIENCE_NS);
    if (failed) /* out of descriptors or memory, with the caller still waiting: do not spin */
        rk_nap(SHORTAGE_NAP_NS);
}

static void dismiss(struct rk_control *control, int place)
{
    rk_fork_hold_off();
    close_one(control, place);
    rk_fork_allow();
}

/* Returns whether it has filled in `ready`. It polls only descriptors in use, as poll() refuses
 * more entries than the process may have descriptors. */
static bool await_work(const struct rk_control *control, short ready[DESCRIPTORS])
{
    struct pollfd polled[DESCRIPTORS];
    int places[DESCRIPTORS], count = 0;
    int64_t deadline = RK_FOREVER;
    for (int at = LEAVE; at < DESCRIPTORS; at++) {
        if (control->fds[at] < 0 || (at == LISTENER && !free_place(control)))
            continue;
        if (at >= FIRST_CALLER)
            deadline = RK_MIN(deadline, control->deadlines[at]);
        places[count] = at;
        polled[count++] = (struct pollfd){ control->fds[at], POLLIN, 0 };
    }
    if (poll(polled, (nfds_t)count, rk_control_ms_until(deadline)) < 0)
        return false;
    while (count--)
        ready[places[count]] = polled[count].revents;
    return true;
}

/* One request a round, the oldest caller's, so that closing waits for no more than one. */
static void attend(struct rk_control *control, const short ready[DESCRIPTORS])
{
    int oldest = 0;
    for (int at = FIRST_CALLER; at < DESCRIPTORS; at++) {
        if (ready[at] && (!oldest || control->deadlines[at] < control->deadlines[oldest]))
            oldest = at;
        if (!ready[at] && control->fds[at] >= 0 && rk_now_ns() >= control->deadlines[at])
            dismiss(control, at);
    }
    if (ready[LISTENER])
        admit(control, free_place(control));
    if (oldest) {
        rk_control_answer(control->runtime, control->fds[oldest], control->owner);
        dismiss(control, oldest);
    }
}

static void *serve(void *argument)
{
    struct rk_control *control = argument;
    while (!rk_load_relaxed(&control->leaving)) { /* the flag publishes nothing else */
        short ready[DESCRIPTORS] = { 0 };
        if (!await_work(control, ready))
            rk_nap(SHORTAGE_NAP_NS);
        else if (!ready[LEAVE])
            attend(control, ready);
    }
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
    fds[LEAVE] = eventfd(0, EFD_CLOEXEC);
    if (fds[LEAVE] >= 0)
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
    rk_stats_entry(control->entry, RK_STATS_CONTROL, runtime->about.name);
    runtime->control = control;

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
    struct rk_control *control = runtime->control;
    if (!control)
        return;
    if (control->has_entry)
        remove_entry(control);
    if (control->has_thread) {
        rk_store_relaxed(&control->leaving, true);
        (void)eventfd_write(control->fds[LEAVE], 1); /* a first write cannot fail */
        pthread_join(control->thread, NULL);
    }
    rk_fork_hold_off();
    close_all(control);
    rk_fork_allow();
    rk_fork_hook_remove(&control->fork_hook);
    free(control);
    runtime->control = NULL;
}
