/* What a kernel that stays on the GPU does to the program's other CUDA work. */
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "checks.h"
#include "gpu.h"
#include "text.h"
#include "traffic.h"

#define RESIDENT_NS (500 * NS_PER_MS)
#define TRAFFIC_NS (4 * NS_PER_S)

/* Large enough that the driver cannot serve it from memory that it holds already. */
enum { BYTES = 4 << 20, LEASE_ROUNDS = 3 };

/* What a call works on. */
static struct {
    uint64_t on_device;
    void *on_host, *module, *stream;
    size_t stack_bytes;
} subject;

static void do_nothing(void)
{
}

static void synchronize(void)
{
    announce_step("cuCtxSynchronize");
    gpu_require(gpu.driver.cuCtxSynchronize(), "cuCtxSynchronize");
}

static void allocate(void)
{
    MUST_CUDA(cuMemAlloc, &subject.on_device, BYTES);
}

static void release(void)
{
    MUST_CUDA(cuMemFree, subject.on_device);
}

static void load_image(void)
{
    MUST_CUDA(cuModuleLoadData, &subject.module, probe_image());
}

static void *load_kernel(void)
{
    void *function;
    MUST_CUDA(cuModuleGetFunction, &function, subject.module, "probe_nothing");
    MUST_CUDA(cuFuncLoad, function);
    return function;
}

static void load_module(void)
{
    load_image();
    load_kernel();
}

static void unload_module(void)
{
    MUST_CUDA(cuModuleUnload, subject.module);
}

static void allocate_on_host(void)
{
    MUST_CUDA(cuMemHostAlloc, &subject.on_host, BYTES, RK_CU_HOST_PORTABLE_MAPPED);
}

static void release_on_host(void)
{
    MUST_CUDA(cuMemFreeHost, subject.on_host);
}

static void map_memory(void)
{
    subject.on_host = map_shared_memory(BYTES);
}

static void register_memory(void)
{
    int result = TRY_CUDA(cuMemHostRegister, subject.on_host, BYTES, RK_CU_HOST_PORTABLE_MAPPED);
    if (result != 0)
        conclude(VERDICT_SKIPPED, NULL, NULL, "host memory cannot be registered: %s",
                 gpu_error_text(result));
}

static void map_and_register(void)
{
    map_memory();
    register_memory();
}

static void unregister_memory(void)
{
    MUST_CUDA(cuMemHostUnregister, subject.on_host);
}

static void grow_stack(void)
{
    enum { STACK_SIZE_LIMIT = 0, USUAL_STACK = 1024, STEP = 256 };
    subject.stack_bytes += STEP;
    MUST_CUDA(cuCtxSetLimit, STACK_SIZE_LIMIT, USUAL_STACK + subject.stack_bytes);
}

static void allocate_both(void)
{
    allocate();
    allocate_on_host();
    memset(subject.on_host, 1, BYTES);
}

/* Asking, where waiting inside the driver might be the very thing that blocks. */
static void await_stream(void)
{
    gpu_require(probe_await_end(&(struct probe){ .stream = subject.stream }), "cuStreamQuery");
}

static void copy(void)
{
    MUST_CUDA(cuMemcpyHtoD, subject.on_device, subject.on_host, BYTES);
}

static void copy_on_stream(void)
{
    MUST_CUDA(cuMemcpyHtoDAsync, subject.on_device, subject.on_host, BYTES, subject.stream);
    await_stream();
}

/* The module is loaded, but lazily, so its kernel is not. */
static void launch_first_time(void)
{
    uint64_t unused = 0;
    void *arguments[] = { &unused, &unused, &unused }, *function = load_kernel();
    MUST_CUDA(cuLaunchKernel, function, 1, 1, 1, 1, 1, 1, 0, subject.stream, arguments, NULL);
    await_stream();
}

static const struct call {
    const char *name;
    void (*prepare)(void), (*make)(void);
} calls[] = {
    { "cuCtxSynchronize", do_nothing, synchronize },
    { "cuMemFree", allocate, release },
    { "cuModuleLoadData", do_nothing, load_module },
    { "cuModuleUnload", load_module, unload_module },
    { "cuMemAlloc", do_nothing, allocate },
    { "cuMemHostAlloc", do_nothing, allocate_on_host },
    { "cuMemFreeHost", allocate_on_host, release_on_host },
    { "cuMemHostRegister", map_memory, register_memory },
    { "cuMemHostUnregister", map_and_register, unregister_memory },
    { "cuCtxSetLimit", do_nothing, grow_stack },
    { "cuMemcpyHtoD", allocate_both, copy },
    { "cuMemcpyHtoDAsync", allocate_both, copy_on_stream },
    { "first-launch", load_image, launch_first_time },
};

static int64_t time_call(const struct call *call)
{
    int64_t start_ns = rk_now_ns();
    call->make();
    return rk_now_ns() - start_ns;
}

struct flow {
    struct traffic traffic;
    atomic_bool stop, over;
    bool works;
};

/* It ends by itself too, which lets an idle kernel leave and so frees a call that is stuck. */
static void *keep_flowing(void *argument)
{
    struct flow *flow = argument;
    int64_t end_ns = rk_now_ns() + TRAFFIC_NS;
    while (flow->works && !flow->stop && rk_now_ns() < end_ns)
        flow->works = traffic_exchange(&flow->traffic, &flow->traffic.notes);
    flow->over = true;
    return NULL;
}

/* Makes the call beside a busy runtime with the default settings. */
static _Noreturn void try_through_lease(const struct call *call, int device, json_t *facts)
{
    static struct flow flow;
    rk_runtime_opts opts = { .backend = RK_BACKEND_CUDA, .device = (uint32_t)device };
    flow.works =
        traffic_open(&flow.traffic, &opts) && traffic_exchange(&flow.traffic, &flow.traffic.notes);
    if (!flow.works)
        conclude(VERDICT_SKIPPED, facts, NULL, "blocks, and no lease could be tried: %s",
                 flow.traffic.error);
    pthread_t thread;
    if (pthread_create(&thread, NULL, keep_flowing, &flow) != 0)
        conclude(VERDICT_SKIPPED, facts, NULL, "blocks, and no thread was left to try a lease");

    json_int_t longest_ns = 0;
    bool got_through = true;
    for (int round = 0; round < LEASE_ROUNDS && got_through; round++) {
        call->prepare();
        usleep(20000); /* the last call may have returned while the kernel was off the GPU */
        json_int_t took_ns = time_call(call);
        longest_ns = took_ns > longest_ns ? took_ns : longest_ns;
        got_through = !flow.over;
    }
    flow.stop = true;
    if (pthread_join(thread, NULL) != 0 || !flow.works || !traffic_close(&flow.traffic))
        conclude(VERDICT_PROBLEM, facts, REMEDY_REPORT, "beside this call, %s", flow.traffic.error);

    json_merge(facts, json_pack("{s:b, s:I}", "lease_lets_it_through", got_through, "leased_ns",
                                longest_ns));
    if (got_through)
        conclude(VERDICT_OK, facts, NULL, "blocks; rk's lease lets it through within %s",
                 duration_figure((double)longest_ns).text);
    conclude(VERDICT_WARNING, facts, "put rk_gpu_suspend() and rk_gpu_resume() around such calls",
             "blocks, and under rk's lease it waited until the traffic ended (%s)",
             duration_figure((double)longest_ns).text);
}

void check_call(const char *variant, int device)
{
    const struct call *call = calls, *last = calls + sizeof calls / sizeof *calls - 1;
    while (call < last && strcmp(call->name, variant) != 0)
        call++;
    gpu_open(device, CONTEXT_PRIMARY);
    struct probe probe = probe_new(NULL);
    MUST_CUDA(cuStreamCreate, &subject.stream, RK_CU_STREAM_NON_BLOCKING);
    call->prepare();

    probe_start(&probe, "probe_spin", 1, RESIDENT_NS, SPIN_UNTIL_STOPPED);
    json_int_t took_ns = time_call(call);
    bool blocked = probe_has_left(&probe);
    probe_stop(&probe);
    json_t *facts = json_pack("{s:b, s:I}", "blocks", blocked, "resident_ns", took_ns);
    if (blocked)
        try_through_lease(call, device, facts);
    conclude(VERDICT_OK, facts, NULL, "does not block: it took %s beside a resident kernel",
             duration_figure((double)took_ns).text);
}

void check_two_grids(const char *variant, int device)
{
    (void)variant;
    gpu_open(device, CONTEXT_PRIMARY);
    struct probe first = probe_new(NULL), second = probe_new(NULL);
    probe_start(&first, "probe_spin", 1, 2 * NS_PER_S, SPIN_UNTIL_STOPPED);
    probe_start(&second, "probe_spin", 1, 2 * NS_PER_S, SPIN_UNTIL_STOPPED);
    bool together = !probe_has_left(&first);
    probe_stop(&first);
    probe_stop(&second);
    json_t *facts = json_pack("{s:b}", "resident_together", together);
    if (together)
        conclude(VERDICT_OK, facts, NULL, "two cooperative grids are resident at once");
    conclude(VERDICT_WARNING, facts,
             "use one runtime in each process on this GPU, or make none of them resident",
             "a second cooperative grid starts only when the first has left");
}
