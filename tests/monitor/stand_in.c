/* With NVIDIA_HEADER it is compiled against NVIDIA's own declarations, so that the tests check
 * rk's. OLD_DRIVER leaves out the functions that drivers gained after version 470. */
#include "stand_in.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "nvml_declarations.h"

struct stand_in stand_in = { .gpus = 2, .utilisation = 70 };

static char handles[128];

static bool names(const char *start, const char *function)
{
    return start && strncmp(function, start, strlen(start)) == 0;
}

static nvmlReturn_t enter(const char *function)
{
    stand_in.calls_on_first_thread += gettid() == getpid();
    stand_in.hanging_calls += names(stand_in.hanging, function);
    while (names(stand_in.hanging, function))
        usleep(2000);
    if (names(stand_in.slow, function))
        usleep(STAND_IN_SLOWNESS_NS / 1000);
    if (!stand_in.users && strcmp(function, "nvmlInit_v2") != 0)
        abort();
    return names(stand_in.failing, function) ? (nvmlReturn_t)stand_in.error : NVML_SUCCESS;
}

/* Does `effect` unless the call is to fail. */
#define ANSWER(is_valid, effect)               \
    nvmlReturn_t result = enter(__func__);     \
    if (result == NVML_SUCCESS && !(is_valid)) \
        result = NVML_ERROR_INVALID_ARGUMENT;  \
    if (result == NVML_SUCCESS)                \
        effect;                                \
    return result

static unsigned index_of(nvmlDevice_t device)
{
    return (unsigned)((char *)device - handles);
}

const char *nvmlErrorString(nvmlReturn_t result)
{
    return result == NVML_SUCCESS ? "fine" : "a made-up error";
}

nvmlReturn_t nvmlInit_v2(void)
{
    ANSWER(true, stand_in.users++);
}

nvmlReturn_t nvmlShutdown(void)
{
    ANSWER(true, stand_in.users--);
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *count)
{
    ANSWER(count, *count = stand_in.gpus);
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *device)
{
    if (index < 32 && stand_in.forbidden_gpus >> index & 1)
        return NVML_ERROR_NO_PERMISSION;
    ANSWER(index < stand_in.gpus, *device = (nvmlDevice_t)&handles[index]);
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char *name, unsigned length)
{
    ANSWER(length >= NVML_DEVICE_NAME_V2_BUFFER_SIZE,
           snprintf(name, length, "Stand-in %u", index_of(device)));
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t *pci)
{
    ANSWER(device, *pci = ((nvmlPciInfo_t){ .bus = 0xe0 + index_of(device), .pciDeviceId = 7 }));
}

nvmlReturn_t nvmlDeviceGetCudaComputeCapability(nvmlDevice_t device, int *major, int *minor)
{
    ANSWER(device, (*major = index_of(device) ? 8 : 9, *minor = index_of(device) ? 6 : 0));
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned *current, unsigned *pending)
{
    ANSWER(device, (*current = stand_in.mig ? NVML_DEVICE_MIG_ENABLE : 0, *pending = 0));
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t *rates)
{
    if (stand_in.mig)
        return NVML_ERROR_NOT_SUPPORTED;
    ANSWER(device, *rates = ((nvmlUtilization_t){ .gpu = stand_in.utilisation + index_of(device),
                                                  .memory = 5 }));
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned *mhz)
{
    ANSWER(device && type == NVML_CLOCK_SM, *mhz = 1500);
}

nvmlReturn_t nvmlDeviceGetMaxClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned *mhz)
{
    ANSWER(device && type == NVML_CLOCK_SM, *mhz = 2000);
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned *milliwatts)
{
    ANSWER(device, *milliwatts = 87500);
}

nvmlReturn_t nvmlDeviceGetEnforcedPowerLimit(nvmlDevice_t device, unsigned *milliwatts)
{
    ANSWER(device, *milliwatts = 350000);
}

#ifdef OLD_DRIVER

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t sensor,
                                      unsigned *degrees)
{
    ANSWER(device && sensor == NVML_TEMPERATURE_GPU, *degrees = 62);
}

nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t device,
                                                       unsigned long long *reasons)
{
    ANSWER(device, *reasons = stand_in.throttle_reasons);
}

#else

nvmlReturn_t nvmlDeviceGetTemperatureV(nvmlDevice_t device, nvmlTemperature_t *reading)
{
    ANSWER(device && reading->version == nvmlTemperature_v1 &&
               reading->sensorType == NVML_TEMPERATURE_GPU,
           reading->temperature = 61);
}

nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(nvmlDevice_t device,
                                                    unsigned long long *reasons)
{
    ANSWER(device, *reasons = stand_in.throttle_reasons);
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t *memory)
{
    if (stand_in.mig)
        return NVML_ERROR_NO_PERMISSION;
    ANSWER(device && memory->version == nvmlMemory_v2,
           *memory = ((nvmlMemory_v2_t){ .total = 80ull << 30,
                                         .reserved = 1ull << 30,
                                         .free = 69ull << 30,
                                         .used = 10ull << 30 }));
}

/* A sample of the counters holds the time at which it was taken. */
static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

nvmlReturn_t nvmlGpmQueryDeviceSupport(nvmlDevice_t device, nvmlGpmSupport_t *support)
{
    ANSWER(support->version == NVML_GPM_SUPPORT_VERSION,
           support->isSupportedDevice = index_of(device) == 0);
}

static nvmlGpmSample_t make_sample(void)
{
    int64_t *taken_at = calloc(1, sizeof *taken_at);
    stand_in.buffers++;
    return (nvmlGpmSample_t)taken_at;
}

nvmlReturn_t nvmlGpmSampleAlloc(nvmlGpmSample_t *sample)
{
    ANSWER(sample, *sample = make_sample());
}

nvmlReturn_t nvmlGpmSampleFree(nvmlGpmSample_t sample)
{
    ANSWER(sample, (free(sample), stand_in.buffers--));
}

nvmlReturn_t nvmlGpmSampleGet(nvmlDevice_t device, nvmlGpmSample_t sample)
{
    ANSWER(index_of(device) == 0, *(int64_t *)sample = now_ns());
}

static void fill_metrics(nvmlGpmMetricsGet_t *get)
{
    int64_t first = *(int64_t *)get->sample1, second = *(int64_t *)get->sample2;
    stand_in.hasty_counter_samples += !first || second - first <= 100000000;
    for (nvmlGpmMetric_t *metric = get->metrics; metric < get->metrics + get->numMetrics;
         metric++) {
        bool is_activity = metric->metricId == NVML_GPM_METRIC_SM_UTIL;
        bool is_known = is_activity || metric->metricId == NVML_GPM_METRIC_SM_OCCUPANCY;
        metric->nvmlReturn = is_known ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
        metric->value = is_activity ? 40 : 12.5;
    }
    /* NVML owns the whole of its array. */
    memset(get->metrics + get->numMetrics, 0,
           sizeof get->metrics - get->numMetrics * sizeof *get->metrics);
}

nvmlReturn_t nvmlGpmMetricsGet(nvmlGpmMetricsGet_t *get)
{
    ANSWER(get->version == NVML_GPM_METRICS_GET_VERSION, fill_metrics(get));
}

#endif
