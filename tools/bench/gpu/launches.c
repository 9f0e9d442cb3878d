/* A kernel for each message, launched directly or as a graph. Replies go straight to mapped memory,
 * so neither pays for a copy. */
#include <stdalign.h>

#include "gpu/contenders.h"
#include "gpu/device.h"
#include "harness/cpus.h"
#include "harness/fail.h"
#include "harness/trips.h"

enum { CAPTURE_THREAD_LOCAL = 1 };

/* clang-format off */
#define GRAPH_CALLS(f)                                                                             \
    f(cuStreamBeginCapture, 10010, void *, int)                                                    \
    f(cuStreamEndCapture, 10000, void *, void **)                                                  \
    f(cuGraphInstantiateWithFlags, 11040, void **, void *, unsigned long long)                     \
    f(cuGraphLaunch, 10000, void *, void *)                                                        \
    f(cuGraphExecDestroy, 10000, void *)                                                           \
    f(cuGraphDestroy, 10000, void *)
/* clang-format on */

static struct {
    GRAPH_CALLS(RK_CUDA_MEMBER)
} graphs;

#define GRAPH(call, ...) check_cuda(#call, graphs.call(__VA_ARGS__))

struct mailbox {
    alignas(128) message sent;
    alignas(128) message reply;
};

struct launcher {
    struct mailbox *mailbox;
    uint64_t sent, reply; /* as kernels reach them */
    void *stream, *kernel, *graph;
};

static struct launcher open_launcher(const char *kernel)
{
    uint64_t mapped;
    pin_to_seat(CLIENT_SEAT);
    struct mailbox *mailbox = allocate_pinned(sizeof *mailbox, &mapped);
    return (struct launcher){ mailbox, mapped + offsetof(struct mailbox, sent),
                              mapped + offsetof(struct mailbox, reply), open_stream(),
                              find_kernel(kernel) };
}

static void close_launcher(const struct launcher *launcher)
{
    CU(cuStreamDestroy, launcher->stream);
    CU(cuMemFreeHost, launcher->mailbox);
}

static void launch(struct launcher *launcher, void *first_argument)
{
    CU(cuLaunchKernel, launcher->kernel, 1, 1, 1, MESSAGE_WORDS, 1, 1, 0, launcher->stream,
       (void *[]){ first_argument, &launcher->reply }, NULL);
}

static void trip_by_launch(void *context, uint64_t number)
{
    struct launcher *launcher = context;
    message sent = make_message(number);
    launch(launcher, &sent);
    CU(cuStreamSynchronize, launcher->stream);
    check_reply(&launcher->mailbox->reply, number);
}

void launch_round_trip(int variant, double *figures)
{
    struct launcher launcher = open_launcher("return_argument");
    time_trips(trip_by_launch, &launcher, variant, figures);
    close_launcher(&launcher);
}

static void trip_by_graph(void *context, uint64_t number)
{
    const struct launcher *launcher = context;
    launcher->mailbox->sent = make_message(number);
    GRAPH(cuGraphLaunch, launcher->graph, launcher->stream);
    CU(cuStreamSynchronize, launcher->stream);
    check_reply(&launcher->mailbox->reply, number);
}

static void graph_round_trip(int variant, double *figures)
{
    void *captured;
    struct launcher launcher = open_launcher("return_mapped");
    GRAPH(cuStreamBeginCapture, launcher.stream, CAPTURE_THREAD_LOCAL);
    launch(&launcher, &launcher.sent);
    GRAPH(cuStreamEndCapture, launcher.stream, &captured);
    GRAPH(cuGraphInstantiateWithFlags, &launcher.graph, captured, 0);
    time_trips(trip_by_graph, &launcher, variant, figures);
    GRAPH(cuGraphExecDestroy, launcher.graph);
    GRAPH(cuGraphDestroy, captured);
    close_launcher(&launcher);
}

#define FIND(name, version, ...)                                   \
    graphs.name = (int (*)(__VA_ARGS__))find_call(#name, version); \
    found = found && graphs.name;

/* The simulated GPU knows these calls' names, but aborts in them. */
round_fn *graphs_if_any(void)
{
    bool found = !settings.simulated;
    GRAPH_CALLS(FIND)
    return found ? graph_round_trip : NULL;
}
