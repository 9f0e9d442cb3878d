#include "engine/names.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"

static_assert(RK_DEVICE_LIST_SIZE >= RK_LONGEST_DEVICE_LIST * sizeof "opencl:99",
              "statistics have room for every list");

static bool read_ordinal(const char *text, size_t length, uint32_t *ordinal)
{
    *ordinal = 0;
    for (size_t at = 0; at < length; at++) {
        *ordinal = 10 * *ordinal + (uint32_t)(text[at] - '0');
        if (text[at] < '0' || text[at] > '9')
            return false;
    }
    return length == 1 || (length == 2 && *text != '0');
}

static bool read_name(const char *text, size_t length, struct rk_device_name *name)
{
    const size_t word = strcspn(text, ":,");
    *name = (struct rk_device_name){ rk_engine_kinds, RK_ANY_ORDINAL };
    for (; name->kind->name; name->kind++)
        if (strlen(name->kind->name) == word && !strncmp(text, name->kind->name, word))
            return word == length ||
                   (name->kind->is_on_device &&
                    read_ordinal(text + word + 1, length - word - 1, &name->ordinal));
    return false;
}

int rk_device_names_read(const char *text, struct rk_device_names *names)
{
    if (!text)
        return rk_fail(-EINVAL, "the device's name is NULL");
    for (names->count = 0; names->count < RK_LONGEST_DEVICE_LIST;) {
        const size_t length = strcspn(text, ",");
        if (!read_name(text, length, &names->all[names->count++]))
            return rk_fail(-EINVAL,
                           "'%.*s' names no device; write cuda:N or opencl:N, with N from 0 to %d, "
                           "or simd, and only commas between several",
                           length < RK_NAME_SIZE ? (int)length : RK_NAME_SIZE, text,
                           RK_LAST_ORDINAL);
        if (!text[length])
            return 0;
        text += length + 1;
    }
    return rk_fail(-EINVAL, "a list names at most %d devices", RK_LONGEST_DEVICE_LIST);
}

struct rk_device_names rk_device_names_of(rk_backend backend)
{
    const struct rk_engine_kind *kind = rk_engine_kind_of(backend);
    return (struct rk_device_names){ kind != NULL, { { kind, RK_ANY_ORDINAL } } };
}

void rk_device_name_write(struct rk_device_name name, char text[RK_DEVICE_NAME_SIZE])
{
    if (name.kind->is_on_device && name.ordinal != RK_ANY_ORDINAL)
        snprintf(text, RK_DEVICE_NAME_SIZE, "%s:%u", name.kind->name, name.ordinal);
    else
        snprintf(text, RK_DEVICE_NAME_SIZE, "%s", name.kind->name);
}
