/* A libnvidia-ml.so.1 with made-up GPUs, and the knobs by which a test makes it misbehave. */
#ifndef TESTS_MONITOR_STAND_IN_H
#define TESTS_MONITOR_STAND_IN_H

#include <stdint.h>

/* GPU n has a utilisation of `utilisation` + n, and is on PCI bus 0xe0 + n. */
struct stand_in {
    _Atomic unsigned gpus, forbidden_gpus; /* the second is a mask */
    _Atomic unsigned utilisation, mig;
    _Atomic unsigned long long throttle_reasons;

    /* Names of functions, or NULL. "nvmlDeviceGet" stands for all that start so. */
    const char *_Atomic failing, *_Atomic hanging, *_Atomic slow;
    _Atomic unsigned error;

    /* What it has seen. */
    _Atomic int users, buffers, hanging_calls, calls_on_first_thread, hasty_counter_samples;
};

#define STAND_IN_SLOWNESS_NS 60000000

#endif
