/* The monitor beside a resident kernel, on a machine with NVIDIA's driver. */
#include "monitors.h"
#include "support/numbers.h"

static void expect_within(const char *name, double figure, double least, double most)
{
    printf("%-18s %g\n", name, figure);
    cr_expect(isnan(figure) || (figure >= least && figure <= most), "%s is %g", name, figure);
}

#define EXPECT_WITHIN(field, least, most) expect_within(#field, gpu.field, least, most)

Test(real_driver, the_kernels_gpu_is_found_and_its_readings_are_plausible)
{
    rk_monitor *monitor;
    int status = try_monitor((rk_monitor_opts){ .backend = RK_BACKEND_CUDA }, &monitor);
    if (status == -ENOTSUP || status == -ENODEV)
        cr_skip_test("%s", rk_last_error());
    MUST(status);
    rk_runtime_opts resident = { .residency = RK_RESIDENT, .backend = RK_BACKEND_CUDA };
    struct rig rig = open_rig(&number_module, "echo", &(struct rig_opts){ .runtime = resident });
    echo_numbers(&rig, 0, 10);
    rk_kernel_stats kernel = { .size = sizeof kernel };
    MUST(rk_get_kernel_stats(rig.runtime, &kernel));
    size_t device = 0, devices = rk_monitor_devices(monitor);
    while (device < devices &&
           strcmp(reading_of(monitor, device, 0).pci_address, kernel.pci_address) != 0)
        device++;
    if (device == devices && find_in_simulator("gpusim_get_totals")) {
        MUST(rk_close(rig.runtime));
        rk_monitor_close(monitor);
        cr_skip_test("this machine's NVML does not know the simulated GPU");
    }
    cr_assert_lt(device, devices, "NVML has no GPU at %s", kernel.pci_address);

    rk_device_reading gpu;
    for (int poll = 0; poll < 20; poll++) /* NVML averages over up to a second */
        gpu = next_reading(monitor, device);
    MUST(rk_monitor_poll(monitor));
    printf("%s at %s, throttle: %s\n", gpu.name, gpu.pci_address, rk_throttle_name(gpu.throttle));
    EXPECT_WITHIN(utilisation, 50, 100);
    EXPECT_WITHIN(sms_active, 0.01, 100);
    EXPECT_WITHIN(warp_occupancy, 1e-6, 1);
    EXPECT_WITHIN(warps_max, kernel.block[0] / 32.0 / kernel.occupancy - 0.5,
                  kernel.block[0] / 32.0 / kernel.occupancy + 0.5);
    EXPECT_WITHIN(clock_mhz, 100, 5000);
    EXPECT_WITHIN(clock_ratio, 0.05, 1.2);
    EXPECT_WITHIN(power_watts, 1, 3000);
    EXPECT_WITHIN(power_ratio, 0.005, 1.5);
    EXPECT_WITHIN(temperature_c, 1, 120);
    EXPECT_WITHIN(memory_used, 1 << 20, gpu.memory_total);
    cr_expect(!isnan(gpu.clock_mhz) || !isnan(gpu.utilisation), "NVML told nothing");
    MUST(rk_close(rig.runtime));
    rk_monitor_close(monitor);
}
