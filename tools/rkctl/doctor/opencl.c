/* Checks of OpenCL and of each of its devices. A machine needs none, unless RK_BACKEND says so. */
#include "checks.h"
#include "finding.h"
#include "opencl_devices.h"
#include "text.h"
#include "traffic.h"

/* RK_BACKEND=opencl gives a program the first device, unless the program names another. */
static enum verdict verdict_without(int device, enum verdict unless_demanded)
{
    return device == 0 && is_backend_demanded("opencl") ? VERDICT_PROBLEM : unless_demanded;
}

static int list_devices(struct opencl_devices *devices)
{
    announce_step("loading libOpenCL.so.1, and listing its devices");
    return opencl_devices_list(devices);
}

void check_opencl(const char *variant, int device)
{
    (void)variant, (void)device;
    struct opencl_devices devices;
    const int status = list_devices(&devices);
    json_t *facts = json_pack("{s:i}", "devices", (int)devices.count);
    if (devices.count)
        conclude(VERDICT_OK, facts, NULL, "devices: %u", devices.count);
    const enum verdict verdict = verdict_without(0, VERDICT_OK);
    conclude(verdict, facts,
             verdict == VERDICT_OK ? NULL : "install your GPU's OpenCL driver, or unset RK_BACKEND",
             "no devices%s%s%s", verdict == VERDICT_OK ? "; CUDA and SIMD workers need none" : "",
             status ? ": " : "", status ? rk_last_error() : "");
}

static json_t *facts_of(const struct rk_opencl_device *device, const char *place)
{
    return json_pack("{s:s, s:o, s:o, s:o, s:s, s:i, s:b, s:b, s:b, s:b, s:o}", "place", place,
                     "name", json_text(device->name), "platform", json_text(device->platform_name),
                     "driver", json_text(device->driver_version), "type",
                     opencl_device_type(device), "compute_units", (int)device->compute_units,
                     "persistent", device->shares_atomics, "doubles", device->has_doubles,
                     "buffers", device->shares_buffers, "suitable", !device->lack, "lacks",
                     json_text(device->lack));
}

void check_opencl_device(const char *variant, int ordinal)
{
    (void)variant;
    struct opencl_devices devices;
    if (list_devices(&devices) || (uint32_t)ordinal >= devices.count)
        conclude(VERDICT_PROBLEM, NULL, REMEDY_REPORT, "OpenCL no longer lists opencl:%d", ordinal);
    const struct rk_opencl_device *device = &devices.all[ordinal];
    char *place = format_text("opencl:%d", ordinal);
    char *title = format_text("%s is the %s %s (%s, driver %s)", place, opencl_device_type(device),
                              device->name, device->platform_name, device->driver_version);
    json_t *facts = facts_of(device, place);

    /* It is no warning, as a GPU that serves well through CUDA may be listed here too. */
    if (device->lack)
        conclude(verdict_without(ordinal, VERDICT_SKIPPED), facts,
                 "to use it through OpenCL, upgrade its driver", "%s; not usable: it lacks %s",
                 title, device->lack);
    conclude(VERDICT_OK, facts, NULL,
             "%s; compute units: %u; kernel: %s; doubles: %s; buffers: %s%s", title,
             device->compute_units,
             device->shares_atomics ? "persistent" : "launched for each batch",
             device->has_doubles ? "yes" : "no", device->shares_buffers ? "yes" : "no",
             device->is_gpu ? "" : "; not a GPU, so rk uses it only when asked to");
}

void check_opencl_start(const char *variant, int device)
{
    (void)variant;
    traffic_conclude_start(RK_BACKEND_OPENCL, device, verdict_without(device, VERDICT_WARNING),
                           "do as the message says, or use another device");
}
