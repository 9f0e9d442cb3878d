/* The metrics of kernels and devices. */
#include "scrape.h"

static void put_kernel(const struct series *runtime, const rk_kernel_stats *kernel)
{
    struct series info = with_label(runtime, "kernel", kernel->name);
    info = with_label(&info, "device",
                      *kernel->pci_address ? kernel->pci_address : kernel->device_name);
    info = with_number(&info, "ordinal", kernel->device);
    put_count(&info, FAMILY_kernel_info, 1);
    for (rk_kernel_status each = RK_KERNEL_PENDING; each <= RK_KERNEL_FAILED; each++)
        put_choice(runtime, FAMILY_kernel_status, "status", rk_kernel_status_name(each),
                   rk_kernel_status_name(kernel->status));
    put_count(runtime, FAMILY_kernel_launches_total, kernel->launches);
    put_count(runtime, FAMILY_kernel_pending_messages,
              kernel->messages_accepted > kernel->messages_done
                  ? kernel->messages_accepted - kernel->messages_done
                  : 0);
    if (!kernel->launches)
        return;
    put_seconds(runtime, FAMILY_kernel_elapsed_seconds, (uint64_t)kernel->elapsed_ns);
    put_count(runtime, FAMILY_kernel_blocks, kernel->blocks);
    put_count(runtime, FAMILY_kernel_threads, kernel->threads);
    put_count(runtime, FAMILY_kernel_block_shared_memory_bytes, kernel->shared_memory);
    if (kernel->registers)
        put_count(runtime, FAMILY_kernel_thread_registers, kernel->registers);
    put_real(runtime, FAMILY_kernel_occupancy_ratio, kernel->occupancy);
}

/* The first device's series are the same, however many others open. */
void put_kernels(const struct series *runtime, const rk_stats *stats)
{
    rk_kernel_stats kernel = { .size = sizeof kernel };
    for (size_t at = 0; !rk_stats_kernel_at(stats, at, &kernel); at++) {
        const struct series series = at ? with_label(runtime, "gpu", kernel.device_name) : *runtime;
        put_kernel(&series, &kernel);
    }
}

static void put_throttle(const struct series *device, rk_throttle throttle)
{
    /* Not rk_throttle_name(), whose words are for people and may change. */
    static const char *const reasons[] = {
        [RK_THROTTLE_NONE] = "none",
        [RK_THROTTLE_THERMAL] = "thermal",
        [RK_THROTTLE_POWER] = "power",
        [RK_THROTTLE_APPLICATION_CLOCKS] = "application_clocks",
        [RK_THROTTLE_SOFTWARE_POWER_CAP] = "software_power_cap",
        [RK_THROTTLE_HARDWARE_SLOWDOWN] = "hardware_slowdown",
        [RK_THROTTLE_SYNC_BOOST] = "sync_boost",
        [RK_THROTTLE_DISPLAY_CLOCKS] = "display_clocks",
        [RK_THROTTLE_BOARD_LIMIT] = "board_limit",
        [RK_THROTTLE_RELIABILITY] = "reliability",
        [RK_THROTTLE_OTHER] = "other",
    };
    size_t count = sizeof reasons / sizeof *reasons;
    if (throttle == RK_THROTTLE_UNKNOWN || (size_t)throttle >= count)
        return;
    for (size_t each = RK_THROTTLE_NONE; each < count; each++)
        put_choice(device, FAMILY_device_throttle, "reason", reasons[each], reasons[throttle]);
}

static void put_reading(const struct series *device, const rk_device_reading *reading)
{
    struct series info = with_label(device, "name", reading->name);
    info = with_label(&info, "backend", rk_backend_name(reading->backend));
    put_count(&info, FAMILY_device_info, 1);
    put_real(device, FAMILY_device_utilisation_ratio, reading->utilisation / 100);
    put_real(device, FAMILY_device_active_multiprocessors_ratio, reading->sms_active / 100);
    put_real(device, FAMILY_device_multiprocessor_active_warps, reading->warps_active);
    put_real(device, FAMILY_device_multiprocessor_max_warps, reading->warps_max);
    put_real(device, FAMILY_device_clock_hertz, reading->clock_mhz * 1e6);
    put_real(device, FAMILY_device_max_clock_hertz, reading->max_clock_mhz * 1e6);
    put_real(device, FAMILY_device_power_watts, reading->power_watts);
    put_real(device, FAMILY_device_power_limit_watts, reading->power_limit_watts);
    put_real(device, FAMILY_device_temperature_celsius, reading->temperature_c);
    put_real(device, FAMILY_device_memory_used_bytes, reading->memory_used);
    put_real(device, FAMILY_device_memory_size_bytes, reading->memory_total);
    put_throttle(device, reading->throttle);
}

void put_devices(const struct series *machine, rk_monitor *monitor)
{
    for (size_t at = 0; at < rk_monitor_devices(monitor); at++) {
        rk_device_reading reading = { .size = sizeof reading };
        if (rk_monitor_read(monitor, at, 0, &reading) != 0)
            continue;
        char numbered[32];
        snprintf(numbered, sizeof numbered, "gpu-%zu", at);
        const char *label = reading.backend == RK_BACKEND_SIMD ? "cpu"
                            : *reading.pci_address             ? reading.pci_address
                                                               : numbered;
        struct series device = with_label(machine, "device", label);
        put_reading(&device, &reading);
    }
}
