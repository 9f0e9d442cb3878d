/* What statistics tell of the GPU and of the kernel. */
#include <ctype.h>
#include <math.h>
#include <stdio.h>

#include "engine/cuda/cuda.h"

/* Only figures depend on these, so a failure makes them unknown and stops nothing. */
static double attribute(const struct rk_cuda *cuda, int which)
{
    int value = 0;
    bool failed = cuda->cu.cuDeviceGetAttribute(&value, which, cuda->device);
    return failed || value <= 0 ? NAN : (double)value;
}

/* Single-precision fused multiply-adds that a multiprocessor does in a cycle, without its tensor
 * cores. The driver does not tell. */
static double lanes_of(double major, double minor)
{
    if (major == 7 || (major == 8 && !(minor > 0)))
        return 64;
    return major >= 8 && major <= 12 ? 128 : NAN;
}

void rk_cuda_learn_facts(struct rk_cuda *cuda)
{
    struct rk_engine_facts *facts = &cuda->engine.facts;
    double lanes =
        lanes_of(attribute(cuda, RK_CU_DEVICE_MAJOR), attribute(cuda, RK_CU_DEVICE_MINOR));
    facts->units = cuda->most_blocks;
    facts->flops_of_each = 2 * lanes * 1e3 * attribute(cuda, RK_CU_DEVICE_CLOCK_KHZ);
    facts->memory_bandwidth = 2 * 1e3 * attribute(cuda, RK_CU_DEVICE_MEMORY_KHZ) *
                              attribute(cuda, RK_CU_DEVICE_BUS_BITS) / 8; /* on both clock edges */
    cuda->threads_of_multiprocessor = attribute(cuda, RK_CU_DEVICE_SM_THREADS);
}

void rk_cuda_add_note(struct rk_cuda *cuda, const char *note)
{
    size_t used = strlen(cuda->notes);
    snprintf(cuda->notes + used, sizeof cuda->notes - used, "%s%s", used ? "; " : "", note);
    cuda->engine.facts.note = cuda->notes;
}

void rk_cuda_learn_address(struct rk_cuda *cuda)
{
    char *address = cuda->pci_address;
    if (cuda->cu.cuDeviceGetPCIBusId(address, sizeof cuda->pci_address - 1, cuda->device))
        *address = 0;
    for (; *address; address++)
        *address = (char)tolower((unsigned char)*address);
}

void rk_cuda_describe_kernel(struct rk_engine *engine, bool work_waits, rk_kernel_stats *kernel)
{
    struct rk_cuda *cuda = (struct rk_cuda *)engine;
    *kernel = (rk_kernel_stats){ .size = sizeof *kernel,
                                 .device = engine->ordinal,
                                 .block = { cuda->threads, 1, 1 },
                                 .registers = cuda->registers };
    snprintf(kernel->name, sizeof kernel->name, "%s", cuda->setup->module->name);
    memcpy(kernel->pci_address, cuda->pci_address, sizeof kernel->pci_address);
    /* A block has its multiprocessor to itself. */
    kernel->occupancy = cuda->threads / cuda->threads_of_multiprocessor;

    pthread_mutex_lock(&cuda->lock);
    kernel->launches = cuda->launch.number;
    rk_kernel_describe_run(engine, cuda->running, work_waits, cuda->launched_at, &cuda->exited_at,
                           kernel);
    kernel->blocks = cuda->blocks;
    kernel->shared_memory = cuda->static_shared_bytes + cuda->shared_bytes;
    pthread_mutex_unlock(&cuda->lock);

    kernel->grid[0] = kernel->blocks;
    kernel->grid[1] = kernel->grid[2] = 1;
    kernel->threads = (uint64_t)kernel->blocks * cuda->threads;
}
