/* Fallbacks that need no driver to show. */
#include "device/module.h"
#include "fallback.h"

Test(no_gpu, without_a_driver)
{
    if (!number_module.fatbin)
        cr_skip_test("this build has no GPU code, so no driver is looked for");
    if (dlopen("libcuda.so.1", RTLD_NOW))
        cr_skip_test("this machine has a driver");
    check_fallback(&number_module, 0, "no CUDA driver");
}

Test(no_gpu, without_gpu_code)
{
    rk_module cpu_only = number_module;
    cpu_only.fatbin = NULL;
    check_fallback(&cpu_only, 0, "no GPU code");
}
