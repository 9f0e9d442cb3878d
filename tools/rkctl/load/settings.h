/* The settings of rkctl load, which flags and the config file give in the same words. */
#ifndef RKCTL_LOAD_SETTINGS_H
#define RKCTL_LOAD_SETTINGS_H

#include <rk/workloads/jobs.h>
#include <stdbool.h>
#include <stdint.h>

enum load_backend { LOAD_SIMD, LOAD_CUDA, LOAD_OPENCL, LOAD_BACKENDS, LOAD_ALL = LOAD_BACKENDS };
enum load_level { LOAD_IDLE, LOAD_LIGHT, LOAD_MEDIUM, LOAD_HEAVY, LOAD_STRESS };
enum { LOAD_IN_TURN = RK_WORKLOADS };

/* Each is NULL past the last value. */
const char *backend_word(uint64_t backend);
const char *level_word(uint64_t level);
const char *workload_word(uint64_t workload);

enum setting {
    SETTING_REFRESH,
    SETTING_DEVICE,
    SETTING_BACKEND,
    SETTING_LOAD,
    SETTING_WORKLOAD,
    SETTING_SIZE,
    SETTING_THREADS,
    SETTING_DETERMINISTIC,
    SETTING_SHOW_FPS,
    SETTING_COUNT
};

struct settings {
    uint64_t refresh_ms, device, backend, level, workload, size, threads, deterministic, show_fps;
};

struct settings settings_default(void);

bool settings_include(const struct settings *settings, rk_workload workload);

const char *setting_name(enum setting setting);

/* Case does not matter, and _ may stand for -. SETTING_COUNT if there is none. */
enum setting setting_named(const char *name);

uint64_t *setting_in(struct settings *settings, enum setting setting);

/* Returns NULL, or why the text is no value of the setting, which the caller frees. */
char *setting_parse(enum setting setting, const char *text, uint64_t *value);

#endif
