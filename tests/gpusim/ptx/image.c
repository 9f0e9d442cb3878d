/* Finds the PTX in what a program hands to cuModuleLoadData, if a real driver would accept it. */
#include "base/settings.h"
#include "ptx/program.h"

#include <cuda.h>
#include <stdlib.h>
#include <string.h>

enum { ENTRY_PTX = 1, ENTRY_MACHINE_CODE = 2, NEWEST_TARGET = 90, COMPRESSED = 0x2000 | 0x8000 };

struct fatbin_header {
    uint32_t magic;
    uint16_t version, header_size;
    uint64_t size;
};

struct fatbin_entry {
    uint16_t kind, version;
    uint32_t header_size;
    uint64_t size;
    uint32_t compressed_size, options_offset, code_version, target, name_offset, name_size;
    uint64_t flags;
};

static const char *fatbin_text(const char *image, bool *has_machine_code, char **copy, int *error)
{
    struct fatbin_header header;
    struct fatbin_entry entry, best = { 0 };
    const char *text = NULL;
    memcpy(&header, image, sizeof header);
    image += header.header_size;
    for (uint64_t left = header.size; left >= sizeof entry;) {
        memcpy(&entry, image, sizeof entry);
        if (entry.header_size < sizeof entry || entry.header_size > left ||
            entry.size > left - entry.header_size) {
            *error = CUDA_ERROR_INVALID_IMAGE;
            return NULL;
        }
        if (entry.kind == ENTRY_PTX && entry.target <= NEWEST_TARGET &&
            entry.target > best.target) {
            best = entry;
            text = image + entry.header_size;
        }
        *has_machine_code |= entry.kind == ENTRY_MACHINE_CODE && entry.target == NEWEST_TARGET;
        image += entry.header_size + entry.size;
        left -= entry.header_size + entry.size;
    }
    if (!text) {
        note("the fatbin holds no PTX for compute capability 9.0 or below");
        *error = CUDA_ERROR_NO_BINARY_FOR_GPU;
        return NULL;
    }
    if (best.flags & COMPRESSED)
        die("the fatbin's PTX is compressed: build it with nvcc --no-compress");
    return memchr(text, 0, best.size) ? text : (*copy = copy_text(text, best.size));
}

/* The first CUDA version whose driver compiles this PTX, or 0 if the text names no version. PTX 8.0
 * came with CUDA 12.0, and the two count alike, except that CUDA 12.6 brought no new PTX. */
static unsigned long least_driver(const char *text)
{
    const char *directive = strstr(text, ".version");
    char *dot;
    if (!directive)
        return 0;
    unsigned long major = strtoul(directive + strlen(".version"), &dot, 10);
    if (*dot != '.')
        return 0;
    unsigned long minor = strtoul(dot + 1, NULL, 10);
    return (major + 4) * 1000 + (minor + (major == 8 && minor >= 6)) * 10;
}

/* A real driver takes machine code from any toolkit of its own major version, and then never looks
 * at the PTX. Here the PTX stands in for that code. */
static CUresult check_version(const char *text, bool has_machine_code)
{
    unsigned long least = least_driver(text), driver = (unsigned long)settings.driver_version;
    if (!least)
        return CUDA_ERROR_INVALID_IMAGE;
    if (least <= driver || (has_machine_code && least / 1000 == driver / 1000))
        return CUDA_SUCCESS;
    note("the module's PTX needs a driver for CUDA %lu.%lu; GPUSIM_DRIVER_VERSION=%lu plays one",
         least / 1000, least % 1000 / 10, least);
    return CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
}

const char *image_text(const void *image, char **copy, int *error)
{
    bool has_machine_code = false;
    const char *text = image;
    if (strncmp(image, "\177ELF", 4) == 0)
        die("a bare cubin is not implemented: load a fatbin that holds PTX");
    if (strncmp(image, "\x50\xed\x55\xba", 4) == 0)
        text = fatbin_text(image, &has_machine_code, copy, error);
    if (text)
        *error = check_version(text, has_machine_code);
    return *error ? NULL : text;
}
