/* The functions of gpusim.h. */
#include "driver/engine.h"
#include "memory/shadow.h"
#include "memory/trace.h"

/* Does nothing more in a forked child, or once the process is exiting. */
#define INTERRUPT(result)                                           \
    __attribute__((cleanup(driver_leave))) const CUresult entered = \
        driver_enter(__func__, NEEDS_NOTHING);                      \
    if (entered != CUDA_SUCCESS)                                    \
        return result;                                              \
    engine_interrupt()

void gpusim_get_totals(struct gpusim_totals *totals)
{
    *totals = (struct gpusim_totals){ 0 };
    INTERRUPT();
    *totals = machine.totals;
    totals->longest_run_ns = larger(totals->longest_run_ns, engine_running_ns());
}

void gpusim_pause(void)
{
    INTERRUPT();
    engine_pause(true);
}

void gpusim_resume(void)
{
    INTERRUPT();
    engine_pause(false);
}

void gpusim_trace_begin(void)
{
    INTERRUPT();
    trace_begin();
}

void gpusim_trace_end(void)
{
    INTERRUPT();
    trace_end();
}

bool gpusim_trace_path(uint32_t marker, struct gpusim_path *path)
{
    INTERRUPT(false);
    return trace_find_path(marker, path);
}

void gpusim_host_reads(const void *memory, uint64_t bytes)
{
    INTERRUPT();
    shadow_declare_host_reads(memory, bytes);
}

static void arm_fault(int device, enum gpusim_fault kind, uint64_t after)
{
    if ((unsigned)kind > GPUSIM_ZOMBIE)
        die("gpusim_arm_fault: there is no fault of kind %d", (int)kind);
    engine_arm_fault(device, kind, after);
}

void gpusim_arm_fault(enum gpusim_fault kind, uint64_t after)
{
    INTERRUPT();
    arm_fault(settings.fault_device, kind, after);
}

void gpusim_arm_fault_on(int device, enum gpusim_fault kind, uint64_t after)
{
    INTERRUPT();
    if (check_device(device) != CUDA_SUCCESS)
        die("gpusim_arm_fault_on: there is no device %d", device);
    arm_fault(device, kind, after);
}

void gpusim_wake_zombie(void)
{
    INTERRUPT();
    for (int device = 0; device < settings.devices; device++)
        scheduler_wake_zombie(device);
}
