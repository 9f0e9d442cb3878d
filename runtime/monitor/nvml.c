#include "monitor/nvml.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "device/order.h"
#include "monitor/nvml_api.h"

/* NVML refreshes its performance counters this often, and wants samples further apart. */
#define COUNTER_PERIOD_NS (100 * RK_MS)

struct gpu {
    nvmlDevice_t handle;
    double warps_max;
    nvmlGpmSample_t older, newer; /* of the performance counters, if it has them */
    int64_t counted_at;           /* when `older` was taken, or 0 */
    double sms_active, warp_occupancy;
};

#define MEMBER(name, ...) nvmlReturn_t (*name)(__VA_ARGS__);

struct rk_nvml {
    RK_NVML_FUNCTIONS(MEMBER)
    const char *(*nvmlErrorString)(nvmlReturn_t);
    const char **call;
    bool started;
    size_t count;
    struct gpu gpus[RK_MOST_GPUS];
    nvmlGpmMetricsGet_t metrics;
};

/* The name is only for a sentence, and is a literal, so relaxed is enough. */
#define CALL(nvml, function, ...)               \
    (rk_store_relaxed((nvml)->call, #function), \
     (nvml)->function ? (nvml)->function(__VA_ARGS__) : NVML_ERROR_FUNCTION_NOT_FOUND)

__attribute__((format(printf, 3, 4))) static void report(struct rk_trouble *trouble, int status,
                                                         const char *format, ...)
{
    if (trouble->status)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(trouble->text, sizeof trouble->text, format, arguments);
    va_end(arguments);
    trouble->status = status;
}

static void report_call(const struct rk_nvml *nvml, struct rk_trouble *trouble, int status,
                        const char *what, nvmlReturn_t result)
{
    const char *words = nvml->nvmlErrorString ? nvml->nvmlErrorString(result) : NULL;
    report(trouble, status, "%s: %s gave error %u (%s)", what, rk_load_relaxed(nvml->call), result,
           words ? words : "no description");
}

/* ---- Sampling ---- */

struct query {
    struct rk_nvml *nvml;
    struct gpu *gpu;
    const struct rk_device_identity *identity;
    struct rk_trouble *trouble;
};

/* What this GPU, driver or user does not have is no trouble. */
static bool answered(const struct query *query, nvmlReturn_t result)
{
    char what[128];
    switch (result) {
    case NVML_SUCCESS:
        return true;
    case NVML_ERROR_NOT_SUPPORTED:
    case NVML_ERROR_NO_PERMISSION:
    case NVML_ERROR_FUNCTION_NOT_FOUND:
    case NVML_ERROR_NO_DATA:
    case NVML_ERROR_ARGUMENT_VERSION_MISMATCH:
    case NVML_ERROR_DEPRECATED:
    case NVML_ERROR_NOT_READY:
        return false;
    default:
        snprintf(what, sizeof what, "a query of the GPU '%s' at %s failed", query->identity->name,
                 query->identity->pci_address);
        report_call(query->nvml, query->trouble, -EIO, what, result);
        return false;
    }
}

#define ASK(query, function, ...) \
    answered(query, CALL((query)->nvml, function, (query)->gpu->handle, __VA_ARGS__))

static double temperature(const struct query *query)
{
    nvmlTemperature_t newer = { .version = nvmlTemperature_v1, .sensorType = NVML_TEMPERATURE_GPU };
    unsigned older = 0;
    if (ASK(query, nvmlDeviceGetTemperatureV, &newer))
        return newer.temperature;
    return ASK(query, nvmlDeviceGetTemperature, NVML_TEMPERATURE_GPU, &older) ? (double)older : NAN;
}

static rk_throttle throttle(const struct query *query)
{
    /* The gravest first. A slowdown by the hardware comes with its cause, where that is known. */
    static const struct {
        unsigned long long reasons;
        rk_throttle throttle;
    } causes[] = {
        { nvmlClocksEventReasonSwThermalSlowdown | nvmlClocksThrottleReasonHwThermalSlowdown,
          RK_THROTTLE_THERMAL },
        { nvmlClocksThrottleReasonHwPowerBrakeSlowdown, RK_THROTTLE_POWER },
        { nvmlClocksThrottleReasonHwSlowdown, RK_THROTTLE_HARDWARE_SLOWDOWN },
        { nvmlClocksEventReasonSwPowerCap, RK_THROTTLE_SOFTWARE_POWER_CAP },
        { nvmlClocksEventReasonSyncBoost, RK_THROTTLE_SYNC_BOOST },
        { nvmlClocksEventReasonApplicationsClocksSetting, RK_THROTTLE_APPLICATION_CLOCKS },
        { nvmlClocksEventReasonDisplayClockSetting, RK_THROTTLE_DISPLAY_CLOCKS },
        { nvmlClocksEventReasonBoardLimit, RK_THROTTLE_BOARD_LIMIT },
        { nvmlClocksEventReasonReliability, RK_THROTTLE_RELIABILITY },
        { ~(unsigned long long)nvmlClocksEventReasonGpuIdle, RK_THROTTLE_OTHER },
    };
    unsigned long long reasons = 0;
    if (!ASK(query, nvmlDeviceGetCurrentClocksEventReasons, &reasons) &&
        !ASK(query, nvmlDeviceGetCurrentClocksThrottleReasons, &reasons))
        return RK_THROTTLE_UNKNOWN;
    for (size_t at = 0; at < sizeof causes / sizeof *causes; at++)
        if (reasons & causes[at].reasons)
            return causes[at].throttle;
    return RK_THROTTLE_NONE;
}

static double percentage(const nvmlGpmMetric_t *metric)
{
    return metric->nvmlReturn == NVML_SUCCESS && metric->value >= 0 ? fmin(metric->value, 100)
                                                                    : NAN;
}

/* A profiler can take the counters away at any time, so their failures are no trouble either. */
static void read_counters(struct rk_nvml *nvml, struct gpu *gpu)
{
    if (!gpu->newer || rk_now_ns() - gpu->counted_at <= COUNTER_PERIOD_NS)
        return;
    bool has_older = gpu->counted_at;
    gpu->sms_active = gpu->warp_occupancy = NAN;
    gpu->counted_at = CALL(nvml, nvmlGpmSampleGet, gpu->handle, gpu->newer) ? 0 : rk_now_ns();

    nvmlGpmMetricsGet_t *get = &nvml->metrics;
    get->version = NVML_GPM_METRICS_GET_VERSION;
    get->numMetrics = 2;
    get->sample1 = gpu->older;
    get->sample2 = gpu->newer;
    get->metrics[0] = (nvmlGpmMetric_t){ .metricId = NVML_GPM_METRIC_SM_UTIL, .value = NAN };
    get->metrics[1] = (nvmlGpmMetric_t){ .metricId = NVML_GPM_METRIC_SM_OCCUPANCY, .value = NAN };
    gpu->newer = gpu->older;
    gpu->older = get->sample2;
    if (has_older && gpu->counted_at && CALL(nvml, nvmlGpmMetricsGet, get) == NVML_SUCCESS) {
        gpu->sms_active = percentage(&get->metrics[0]);
        gpu->warp_occupancy = percentage(&get->metrics[1]) / 100;
    }
}

static void sample_gpu(const struct query *query, struct rk_sample *sample)
{
    nvmlUtilization_t rates = { 0 };
    nvmlMemory_v2_t memory = { .version = nvmlMemory_v2 };
    unsigned value = 0;
    *sample = rk_unknown_sample(rk_now_ns());
    read_counters(query->nvml, query->gpu);
    sample->sms_active = query->gpu->sms_active;
    sample->warp_occupancy = query->gpu->warp_occupancy;
    sample->warps_max = query->gpu->warps_max;
    if (ASK(query, nvmlDeviceGetUtilizationRates, &rates) && rates.gpu <= 100)
        sample->utilisation = rates.gpu;
    if (ASK(query, nvmlDeviceGetClockInfo, NVML_CLOCK_SM, &value))
        sample->clock_mhz = value;
    if (ASK(query, nvmlDeviceGetMaxClockInfo, NVML_CLOCK_SM, &value))
        sample->max_clock_mhz = value;
    if (ASK(query, nvmlDeviceGetPowerUsage, &value))
        sample->power_watts = value / 1e3;
    if (ASK(query, nvmlDeviceGetEnforcedPowerLimit, &value))
        sample->power_limit_watts = value / 1e3;
    if (ASK(query, nvmlDeviceGetMemoryInfo_v2, &memory)) {
        sample->memory_used = (double)memory.used;
        sample->memory_total = (double)memory.total;
    }
    sample->temperature_c = temperature(query);
    sample->throttle = throttle(query);
}

void rk_nvml_sample(struct rk_nvml *nvml, struct rk_gpu_readings *readings)
{
    readings->trouble = (struct rk_trouble){ 0 };
    for (size_t at = 0; at < nvml->count; at++)
        sample_gpu(
            &(struct query){ nvml, &nvml->gpus[at], &readings->identities[at], &readings->trouble },
            &readings->samples[at]);
}

/* ---- Starting and stopping ---- */

/* The most that a multiprocessor holds. NVML does not tell. */
static double warps_of(int major, int minor)
{
    static const struct {
        int capability, warps;
    } known[] = { { 70, 64 },  { 72, 64 },  { 75, 32 }, { 80, 64 },  { 86, 48 },
                  { 87, 48 },  { 89, 48 },  { 90, 64 }, { 100, 64 }, { 103, 64 },
                  { 110, 48 }, { 120, 48 }, { 121, 48 } };
    for (size_t at = 0; at < sizeof known / sizeof *known; at++)
        if (major == known[at].capability / 10 && minor == known[at].capability % 10)
            return known[at].warps;
    return NAN;
}

static void identify(struct rk_nvml *nvml, struct gpu *gpu, struct rk_device_identity *identity)
{
    char name[NVML_DEVICE_NAME_V2_BUFFER_SIZE] = "";
    nvmlPciInfo_t pci = { .domain = 0 };
    int major = 0, minor = 0;
    *identity = (struct rk_device_identity){ .name = "GPU", .backend = RK_BACKEND_CUDA };
    if (!CALL(nvml, nvmlDeviceGetName, gpu->handle, name, sizeof name))
        snprintf(identity->name, sizeof identity->name, "%.*s", RK_NAME_SIZE - 1, name);
    if (!CALL(nvml, nvmlDeviceGetPciInfo_v3, gpu->handle, &pci))
        snprintf(identity->pci_address, sizeof identity->pci_address, "%04x:%02x:%02x.0",
                 pci.domain, pci.bus & 0xff, pci.device & 0xff);
    if (!CALL(nvml, nvmlDeviceGetCudaComputeCapability, gpu->handle, &major, &minor))
        gpu->warps_max = warps_of(major, minor);
}

/* Under MIG the counters belong to the instances, and say nothing of the whole GPU. */
static void prepare_counters(struct rk_nvml *nvml, struct gpu *gpu)
{
    nvmlGpmSupport_t support = { .version = NVML_GPM_SUPPORT_VERSION };
    unsigned mode = 0, next_mode = 0;
    if (!CALL(nvml, nvmlDeviceGetMigMode, gpu->handle, &mode, &next_mode) &&
        mode == NVML_DEVICE_MIG_ENABLE)
        return;
    if (CALL(nvml, nvmlGpmQueryDeviceSupport, gpu->handle, &support) || !support.isSupportedDevice)
        return;
    if (CALL(nvml, nvmlGpmSampleAlloc, &gpu->older))
        gpu->older = NULL;
    else if (CALL(nvml, nvmlGpmSampleAlloc, &gpu->newer))
        gpu->newer = NULL;
}

static bool load(struct rk_nvml *nvml, struct rk_trouble *trouble)
{
    /* For good: it may leave threads and exit handlers behind. */
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_NODELETE);
    if (!library) {
        report(trouble, -ENOTSUP, "GPU readings are not available without NVIDIA's driver (%s)",
               dlerror());
        return false;
    }
#define FIND(name, ...) *(void **)&nvml->name = dlsym(library, #name);
    RK_NVML_FUNCTIONS(FIND)
    FIND(nvmlErrorString, )
    return true;
}

static bool start(struct rk_nvml *nvml, unsigned *listed, struct rk_trouble *trouble)
{
    nvmlReturn_t result = CALL(nvml, nvmlInit_v2, );
    nvml->started = result == NVML_SUCCESS;
    if (nvml->started)
        result = CALL(nvml, nvmlDeviceGetCount_v2, listed);
    if (result == NVML_ERROR_GPU_NOT_FOUND || (result == NVML_SUCCESS && !*listed))
        report(trouble, -ENODEV, "there is no GPU: NVIDIA's driver lists none");
    else if (result == NVML_ERROR_DRIVER_NOT_LOADED || result == NVML_ERROR_FUNCTION_NOT_FOUND)
        report_call(nvml, trouble, -ENOTSUP, "GPU readings are not available", result);
    else if (result != NVML_SUCCESS)
        report_call(nvml, trouble, -EIO, "NVML failed to start", result);
    return !trouble->status;
}

/* A container may be allowed only some of those that are listed. */
static void find_gpus(struct rk_nvml *nvml, unsigned listed, struct rk_gpu_readings *readings)
{
    for (unsigned index = 0; index < listed && index < RK_MOST_GPUS; index++) {
        struct gpu *gpu = &nvml->gpus[nvml->count];
        *gpu = (struct gpu){ .warps_max = NAN, .sms_active = NAN, .warp_occupancy = NAN };
        nvmlReturn_t result = CALL(nvml, nvmlDeviceGetHandleByIndex_v2, index, &gpu->handle);
        if (result != NVML_SUCCESS) {
            report_call(nvml, &readings->trouble, -ENODEV, "there is no GPU that can be read",
                        result);
            continue;
        }
        identify(nvml, gpu, &readings->identities[nvml->count++]);
        prepare_counters(nvml, gpu);
    }
}

struct rk_nvml *rk_nvml_open(const char **call, struct rk_gpu_readings *readings)
{
    unsigned listed = 0;
    struct rk_nvml *nvml = calloc(1, sizeof *nvml);
    readings->count = 0;
    readings->trouble = (struct rk_trouble){ 0 };
    if (!nvml) {
        report(&readings->trouble, -ENOMEM, "out of memory for readings of GPUs");
        return NULL;
    }
    nvml->call = call;
    if (load(nvml, &readings->trouble) && start(nvml, &listed, &readings->trouble))
        find_gpus(nvml, listed, readings);
    readings->count = nvml->count;
    if (!nvml->count) {
        rk_nvml_close(nvml);
        return NULL;
    }
    rk_nvml_sample(nvml, readings);
    return nvml;
}

/* Nothing could be done about a failure here. */
bool rk_nvml_reads(rk_backend backend)
{
    return backend == RK_BACKEND_CUDA;
}

void rk_nvml_close(struct rk_nvml *nvml)
{
    for (size_t at = 0; nvml && at < nvml->count; at++) {
        if (nvml->gpus[at].older)
            (void)CALL(nvml, nvmlGpmSampleFree, nvml->gpus[at].older);
        if (nvml->gpus[at].newer)
            (void)CALL(nvml, nvmlGpmSampleFree, nvml->gpus[at].newer);
    }
    if (nvml && nvml->started)
        (void)CALL(nvml, nvmlShutdown, );
    free(nvml);
}
