#include "opencl_devices.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"

/* The two files that rkctl shares with the library report through this, which librk keeps hidden.
 */
void rk_set_error(const char *format, ...)
{
    char sentence[2 * RK_TEXT_SIZE];
    va_list list;
    va_start(list, format);
    vsnprintf(sentence, sizeof sentence, format, list);
    va_end(list);
    rk_set_last_error(sentence);
}

int opencl_devices_list(struct opencl_devices *devices)
{
    struct rk_opencl_api api;
    devices->count = 0;
    int status = rk_opencl_api_load(&api);
    return status ? status : rk_opencl_list_devices(&api, devices->all, &devices->count);
}

const char *opencl_device_type(const struct rk_opencl_device *device)
{
    return device->is_gpu ? "GPU" : device->is_cpu ? "CPU" : "accelerator";
}
