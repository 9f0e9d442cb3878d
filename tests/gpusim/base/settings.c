#include "base/settings.h"

#include <ctype.h>
#include <cuda.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

struct settings settings;

static const char *knob(const char *name)
{
    const char *text = getenv(name);
    return text && *text ? text : NULL;
}

static uint64_t take_number(const char *name, const char **text, uint64_t least, uint64_t most)
{
    char *end;
    errno = 0;
    uint64_t value = strtoull(*text, &end, 10);
    if (!isdigit((unsigned char)**text) || errno != 0 || value < least || value > most)
        die("%s: expected a number from %lu to %lu at \"%s\"", name, least, most, *text);
    *text = end;
    return value;
}

static void expect_end(const char *name, const char *text)
{
    if (*text)
        die("%s: unexpected \"%s\"", name, text);
}

static uint64_t number(const char *name, uint64_t fallback, uint64_t least, uint64_t most)
{
    const char *text = knob(name);
    if (!text)
        return fallback;
    uint64_t value = take_number(name, &text, least, most);
    expect_end(name, text);
    return value;
}

static bool knob_is(const char *name, const char *value)
{
    const char *text = knob(name);
    return text && strcmp(text, value) == 0;
}

static void read_overrides(const char *name, struct override *list)
{
    const char *text = knob(name);
    for (int count = 0; text; count++) {
        size_t length = strcspn(text, ":,");
        if (count == MAX_OVERRIDES || length == 0 || length >= sizeof list->name ||
            text[length] != ':')
            die("%s: expected at most %d of NAME:VALUE, with commas between", name, MAX_OVERRIDES);
        memcpy(list[count].name, text, length);
        text += length + 1;
        list[count].value = (int)take_number(name, &text, 0, INT_MAX);
        if (*text == '@') {
            text++;
            list[count].from = take_number(name, &text, 1, UINT64_MAX);
        }
        if (*text != ',') {
            expect_end(name, text);
            return;
        }
        text++;
    }
}

static void read_fault(void)
{
    static const char *const kinds[] = { "", "ecc", "illegal", "hang", "zombie" };
    const char *text = knob("GPUSIM_FAULT");
    if (!text)
        return;
    size_t length = strcspn(text, "@");
    for (size_t kind = GPUSIM_ECC; kind < COUNT_OF(kinds); kind++)
        if (strlen(kinds[kind]) == length && strncmp(text, kinds[kind], length) == 0)
            settings.fault = (enum gpusim_fault)kind;
    if (settings.fault == GPUSIM_NO_FAULT)
        die("GPUSIM_FAULT: expected ecc, illegal, hang or zombie, then @N; got \"%s\"", text);
    text += length;
    if (*text == '@') {
        text++;
        settings.fault_after = take_number("GPUSIM_FAULT", &text, 0, UINT64_MAX);
    }
    expect_end("GPUSIM_FAULT", text);
}

void settings_read(void)
{
    enum { NS_PER_MS = 1000000 };
    settings.seed = number("GPUSIM_SEED", 1, 0, UINT64_MAX);
    settings.sms = (int)number("GPUSIM_SMS", 16, 1, MAX_SMS);
    settings.devices = (int)number("GPUSIM_DEVICES", 1, 0, MAX_DEVICES);
    settings.fault_device =
        (int)number("GPUSIM_FAULT_DEVICE", 0, 0, larger(settings.devices, 1) - 1);
    settings.driver_version = (int)number("GPUSIM_DRIVER_VERSION", CUDA_VERSION, 0, INT_MAX);
    settings.memory_bytes = number("GPUSIM_MEMORY_MB", 16384, 1, 1 << 18) << 20;
    settings.watchdog_ns = number("GPUSIM_WATCHDOG_MS", 0, 0, INT_MAX) * NS_PER_MS;
    settings.zombie_ns = number("GPUSIM_ZOMBIE_MS", 1000, 0, INT_MAX) * NS_PER_MS;
    settings.report_races = number("GPUSIM_RACES", 1, 0, 1);
    read_overrides("GPUSIM_FAIL", settings.failures);
    read_overrides("GPUSIM_ATTRIBUTE", settings.attributes);
    read_fault();

    settings.connections = (int)number("CUDA_DEVICE_MAX_CONNECTIONS", 8, 1, 32);
    settings.launch_blocking = knob_is("CUDA_LAUNCH_BLOCKING", "1");
    settings.eager_loading = knob_is("CUDA_MODULE_LOADING", "EAGER");
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (visible && (visible[0] == '\0' || visible[0] == '-'))
        settings.devices = 0;
}
