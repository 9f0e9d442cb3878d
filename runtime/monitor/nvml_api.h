/* The part of NVML's interface that rk uses, declared here so that it builds without NVIDIA's
 * header. The names are NVML's, so that the tests' stand-in compiles against either. */
#ifndef RK_MONITOR_NVML_API_H
#define RK_MONITOR_NVML_API_H

typedef unsigned nvmlReturn_t, nvmlClockType_t, nvmlTemperatureSensors_t;
typedef struct nvml_device *nvmlDevice_t;
typedef struct nvml_gpm_sample *nvmlGpmSample_t;

enum {
    NVML_SUCCESS = 0,
    NVML_ERROR_INVALID_ARGUMENT = 2,
    NVML_ERROR_NOT_SUPPORTED = 3,
    NVML_ERROR_NO_PERMISSION = 4,
    NVML_ERROR_DRIVER_NOT_LOADED = 9,
    NVML_ERROR_FUNCTION_NOT_FOUND = 13,
    NVML_ERROR_NO_DATA = 21,
    NVML_ERROR_ARGUMENT_VERSION_MISMATCH = 25,
    NVML_ERROR_DEPRECATED = 26,
    NVML_ERROR_NOT_READY = 27,
    NVML_ERROR_GPU_NOT_FOUND = 28,

    NVML_CLOCK_SM = 1,
    NVML_TEMPERATURE_GPU = 0,
    NVML_DEVICE_MIG_ENABLE = 1,
    NVML_DEVICE_NAME_V2_BUFFER_SIZE = 96,
    NVML_GPM_METRIC_SM_UTIL = 2,
    NVML_GPM_METRIC_SM_OCCUPANCY = 3,
    NVML_GPM_METRICS_GET_VERSION = 1,
    NVML_GPM_SUPPORT_VERSION = 1,

    nvmlClocksEventReasonGpuIdle = 0x1,
    nvmlClocksEventReasonApplicationsClocksSetting = 0x2,
    nvmlClocksEventReasonSwPowerCap = 0x4,
    nvmlClocksThrottleReasonHwSlowdown = 0x8,
    nvmlClocksEventReasonSyncBoost = 0x10,
    nvmlClocksEventReasonSwThermalSlowdown = 0x20,
    nvmlClocksThrottleReasonHwThermalSlowdown = 0x40,
    nvmlClocksThrottleReasonHwPowerBrakeSlowdown = 0x80,
    nvmlClocksEventReasonDisplayClockSetting = 0x100,
    nvmlClocksEventReasonBoardLimit = 0x200,
    nvmlClocksEventReasonReliability = 0x400
};

typedef struct {
    char busIdLegacy[16];
    unsigned domain, bus, device, pciDeviceId, pciSubSystemId;
    char busId[32];
} nvmlPciInfo_t;

typedef struct {
    unsigned gpu, memory;
} nvmlUtilization_t;

typedef struct {
    unsigned version;
    unsigned long long total, reserved, free, used;
} nvmlMemory_v2_t;

typedef struct {
    unsigned version;
    nvmlTemperatureSensors_t sensorType;
    int temperature;
} nvmlTemperature_t;

#define nvmlMemory_v2 ((unsigned)sizeof(nvmlMemory_v2_t) | 2u << 24)
#define nvmlTemperature_v1 ((unsigned)sizeof(nvmlTemperature_t) | 1u << 24)

typedef struct {
    unsigned version, isSupportedDevice;
} nvmlGpmSupport_t;

typedef struct {
    unsigned metricId;
    nvmlReturn_t nvmlReturn;
    double value;
    char *metricInfo[3];
} nvmlGpmMetric_t;

typedef struct {
    unsigned version, numMetrics;
    nvmlGpmSample_t sample1, sample2;
    nvmlGpmMetric_t metrics[1024]; /* NVML's own array grows with each release: 477 in 13.5 */
} nvmlGpmMetricsGet_t;

/* All return an nvmlReturn_t. */
/* clang-format off */
#define RK_NVML_FUNCTIONS(f)                                                                      \
    f(nvmlInit_v2, void)                                                                          \
    f(nvmlShutdown, void)                                                                         \
    f(nvmlDeviceGetCount_v2, unsigned *)                                                          \
    f(nvmlDeviceGetHandleByIndex_v2, unsigned, nvmlDevice_t *)                                    \
    f(nvmlDeviceGetName, nvmlDevice_t, char *, unsigned)                                          \
    f(nvmlDeviceGetPciInfo_v3, nvmlDevice_t, nvmlPciInfo_t *)                                     \
    f(nvmlDeviceGetCudaComputeCapability, nvmlDevice_t, int *, int *)                             \
    f(nvmlDeviceGetMigMode, nvmlDevice_t, unsigned *, unsigned *)                                 \
    f(nvmlDeviceGetUtilizationRates, nvmlDevice_t, nvmlUtilization_t *)                           \
    f(nvmlDeviceGetClockInfo, nvmlDevice_t, nvmlClockType_t, unsigned *)                          \
    f(nvmlDeviceGetMaxClockInfo, nvmlDevice_t, nvmlClockType_t, unsigned *)                       \
    f(nvmlDeviceGetPowerUsage, nvmlDevice_t, unsigned *)                                          \
    f(nvmlDeviceGetEnforcedPowerLimit, nvmlDevice_t, unsigned *)                                  \
    f(nvmlDeviceGetTemperatureV, nvmlDevice_t, nvmlTemperature_t *)                               \
    f(nvmlDeviceGetTemperature, nvmlDevice_t, nvmlTemperatureSensors_t, unsigned *)               \
    f(nvmlDeviceGetMemoryInfo_v2, nvmlDevice_t, nvmlMemory_v2_t *)                                \
    f(nvmlDeviceGetCurrentClocksEventReasons, nvmlDevice_t, unsigned long long *)                 \
    f(nvmlDeviceGetCurrentClocksThrottleReasons, nvmlDevice_t, unsigned long long *)              \
    f(nvmlGpmQueryDeviceSupport, nvmlDevice_t, nvmlGpmSupport_t *)                                \
    f(nvmlGpmSampleAlloc, nvmlGpmSample_t *)                                                      \
    f(nvmlGpmSampleFree, nvmlGpmSample_t)                                                         \
    f(nvmlGpmSampleGet, nvmlDevice_t, nvmlGpmSample_t)                                            \
    f(nvmlGpmMetricsGet, nvmlGpmMetricsGet_t *)
/* clang-format on */

#endif
