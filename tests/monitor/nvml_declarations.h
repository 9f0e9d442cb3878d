/* NVIDIA's declarations of NVML where the build has found them, and else rk's. */
#ifndef TESTS_MONITOR_NVML_DECLARATIONS_H
#define TESTS_MONITOR_NVML_DECLARATIONS_H

#ifdef NVIDIA_HEADER
#include NVIDIA_HEADER
#else
#include "monitor/nvml_api.h"
#endif

#endif
