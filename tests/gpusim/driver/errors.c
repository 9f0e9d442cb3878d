/* The names of errors, which the build takes from cuda.h. They work in any state. */
#include "driver/driver.h"

static const struct error {
    CUresult code;
    const char *name, *description;
} errors[] = {
    { CUDA_SUCCESS, "CUDA_SUCCESS", "no error" },
#define DRIVER_ERROR(name, description) { name, #name, description },
#include "driver_errors.inc"
};

static CUresult describe(CUresult code, const char **text, bool by_name)
{
    REQUIRE_VALID(text);
    *text = NULL;
    for (const struct error *error = errors; error < errors + COUNT_OF(errors); error++)
        if (error->code == code)
            *text = by_name ? error->name : error->description;
    return *text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorName(CUresult error, const char **pStr)
{
    return describe(error, pStr, true);
}

CUresult cuGetErrorString(CUresult error, const char **pStr)
{
    return describe(error, pStr, false);
}
