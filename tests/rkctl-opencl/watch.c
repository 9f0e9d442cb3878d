/* The commands that watch and steer a runtime, with one that is on OpenCL. */
#include "rkctl/launch.h"
#include "support/support.h"
#include "top/tmux.h"

TestSuite(watch, .init = top_set_up, .fini = top_tear_down);

static json_t *status(const char *path)
{
    return json_at(json_at(rkctl("status", "--json", "subject").json, "runtimes.0"), path);
}

static bool is_on(const char *device)
{
    return strcmp(json_string_value(status("actors.0.device")), device) == 0;
}

Test(watch, each_command_shows_the_device_and_none_calls_it_a_gpu)
{
    MUST(setenv("RK_BACKEND", "opencl", 1));
    struct subject subject = launch_running("subject");
    work(&subject);
    WAIT_UNTIL(json_integer_value(status("kernel.launches")) > 0 &&
               rkctl("health", "subject").code == 0);
    cr_expect(json_is_null(status("kernel.occupancy")) &&
              json_is_null(status("kernel.pci_address")));
    cr_expect_eq(rkctl("health", "subject", "--gpu").code, 0);

    char place[2 * RK_NAME_SIZE];
    snprintf(place, sizeof place, "opencl (%s, ", json_string_value(status("device")));
    expect_holds(rkctl("status", "subject").out, place);

    const char *page = rkctl("metrics").out;
    expect_holds(page, "device=\"opencl:0\",ordinal=\"0\"} 1");
    cr_expect_null(strstr(page, "rk_kernel_occupancy_ratio{"));

    top_start(160, 45, "", "subject");
    const char *screen = await("util .* OpenCL .*\n.*busy .* picky");
    expect_on(screen, "picky +opencl ");
    expect_on(screen, "device opencl:0");
    expect_on(screen, "occupancy -");
    top_quit();

    MUST(rkctl("move", "subject", "picky", "simd").code);
    WAIT_UNTIL(is_on("simd"));
    MUST(rkctl("move", "subject", "picky", "opencl").code);
    WAIT_UNTIL(is_on("opencl:0"));
    work(&subject);
    MUST(dismiss(&subject));
}
