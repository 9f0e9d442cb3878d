#include "harness.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { CHILD_BROKE = 99, CHILD_LIMIT_S = 60 };

#define EMBED(name)                                                                        \
    __asm__(".pushsection .rodata\n.balign 16\n.globl " #name "_image\n" #name "_image:\n" \
            ".incbin \"" FATBIN_FOLDER "/" #name ".fatbin\"\n.popsection")
EMBED(arithmetic);
EMBED(features);
EMBED(protocols);
EMBED(mistakes);

struct driver_calls cu;
CUcontext context;
CUmodule module;
static void *library;
static bool is_child;

/* A child cannot talk to the test runner. */
static void insist(bool holds, const char *what, int detail)
{
    if (holds)
        return;
    if (!is_child)
        cr_assert_fail("%s: %d", what, detail);
    (void)fprintf(stderr, "%s: %d\n", what, detail);
    _exit(CHILD_BROKE);
}

static void skip(const char *why)
{
    insist(!is_child, why, 0);
    (void)fprintf(stderr, "skipped %s: %s\n", criterion_current_test->name, why);
    cr_skip_test("%s", why);
}

void expect_result(CUresult result, CUresult expected, const char *call)
{
    insist(result == expected, call, result);
}

void *library_symbol(const char *name)
{
    void *symbol = dlsym(library, name);
    insist(symbol, name, 0);
    return symbol;
}

struct gpusim_totals totals(void)
{
    struct gpusim_totals now;
    SIMULATOR(totals, get_totals)(&now);
    return now;
}

void open_driver(void)
{
    library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library)
        skip("no libcuda.so.1");
    cu.GetProcAddress = (PFN_cuGetProcAddress_v12000)library_symbol("cuGetProcAddress_v2");
#define LOOK_UP(name, version)                                              \
    OK(cu.GetProcAddress("cu" #name, (void **)&cu.name, version, 0, NULL)); \
    insist(cu.name, "cu" #name, version);
    DRIVER_CALLS(LOOK_UP)
}

void open_gpu(const char *image)
{
    open_driver();
    CUresult result = cu.Init(0);
    if (result == CUDA_ERROR_NO_DEVICE || result == CUDA_ERROR_STUB_LIBRARY)
        skip("no GPU");
    OK(result);
    OK(cu.DevicePrimaryCtxRetain(&context, 0));
    OK(cu.CtxSetCurrent(context));
    if (image)
        OK(cu.ModuleLoadData(&module, image));
}

static int is_simulated(const void *unused)
{
    char name[256];
    (void)unused;
    open_driver();
    OK(cu.Init(0));
    OK(cu.DeviceGetName(name, sizeof name, 0));
    return strcmp(name, "simulated") == 0;
}

void need_simulator(void)
{
    struct outcome outcome = in_child(is_simulated, NULL, 1);
    cr_assert_geq(outcome.status, 0, "%s", outcome.errors);
    if (outcome.status != 1)
        skip("the device is not the simulator");
}

void set_knob(const char *name, const char *value)
{
    insist(setenv(name, value, 1) == 0, name, 0);
}

CUfunction kernel_named(const char *name)
{
    CUfunction kernel;
    OK(cu.ModuleGetFunction(&kernel, module, name));
    return kernel;
}

CUstream new_stream(void)
{
    CUstream stream;
    OK(cu.StreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    return stream;
}

int attribute(CUdevice_attribute which)
{
    int value;
    OK(cu.DeviceGetAttribute(&value, which, 0));
    return value;
}

CUdeviceptr device_zeros(size_t size)
{
    CUdeviceptr address;
    OK(cu.MemAlloc(&address, size));
    OK(cu.MemsetD8(address, 0, size));
    OK(cu.CtxSynchronize());
    return address;
}

void *mapped_zeros(size_t size, CUdeviceptr *on_device)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    insist(memory != MAP_FAILED, "mmap", 0);
    OK(cu.MemHostRegister(memory, size,
                          CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP));
    OK(cu.MemHostGetDevicePointer(on_device, memory, 0));
    return memory;
}

CUresult run(const char *name, unsigned blocks, unsigned threads, CUdeviceptr address)
{
    OK(cu.LaunchCooperativeKernel(kernel_named(name), blocks, 1, 1, threads, 1, 1, 0, NULL,
                                  (void *[]){ &address }));
    return cu.CtxSynchronize();
}

void run_on(const char *name, unsigned blocks, unsigned threads, void *data, size_t size)
{
    CUdeviceptr address;
    OK(cu.MemAlloc(&address, size));
    OK(cu.MemcpyHtoD(address, data, size));
    OK(run(name, blocks, threads, address));
    OK(cu.MemcpyDtoH(data, address, size));
    OK(cu.MemFree(address));
}

double seconds(void)
{
    struct timespec now;
    insist(clock_gettime(CLOCK_MONOTONIC, &now) == 0, "clock_gettime", 0);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void sleep_us(unsigned us)
{
    insist(usleep(us) == 0, "usleep", 0);
}

bool await_word(CUstream stream, const uint32_t *word, uint32_t value, double limit_s)
{
    for (double end = seconds() + limit_s; seconds() < end;) {
        bool running = cu.StreamQuery(stream) == CUDA_ERROR_NOT_READY;
        if (__atomic_load_n(word, __ATOMIC_ACQUIRE) == value)
            return true;
        if (!running)
            return false;
        sleep_us(20);
    }
    return false;
}

struct outcome in_child(int (*body)(const void *argument), const void *argument, unsigned seed)
{
    struct outcome outcome = { 0 };
    int errors = memfd_create("errors", 0), status = 0;
    insist(errors >= 0, "memfd_create", 0);
    pid_t child = fork();
    insist(child >= 0, "fork", 0);
    if (child == 0) {
        char text[16];
        is_child = true;
        insist(dup2(errors, STDERR_FILENO) >= 0 && snprintf(text, sizeof text, "%u", seed) > 0 &&
                   setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 }) == 0,
               "setting the child up", 0);
        set_knob("GPUSIM_SEED", text);
        alarm(CHILD_LIMIT_S);
        _exit(body(argument));
    }
    insist(waitpid(child, &status, 0) == child, "waitpid", 0);
    insist(pread(errors, outcome.errors, sizeof outcome.errors - 1, 0) >= 0, "pread", 0);
    insist(close(errors) == 0, "close", 0);
    outcome.status = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
    return outcome;
}

void expect_abort(struct outcome outcome, const char *words)
{
    cr_expect(outcome.status == -SIGABRT && strstr(outcome.errors, words),
              "expected an abort with \"%s\"; got status %d and: %s", words, outcome.status,
              outcome.errors);
}
