/* Finds the PTX in what a program hands to cuModuleLoadData. */
#include "ptx/program.h"

#include <cuda.h>
#include <string.h>

enum { ENTRY_PTX = 1, NEWEST_TARGET = 90, COMPRESSED = 0x2000 | 0x8000 };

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

static const char *fatbin_text(const char *image, char **copy, int *error)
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
        image += entry.header_size + entry.size;
        left -= entry.header_size + entry.size;
    }
    if (!text) {
        note("the fatbin holds no PTX for compute capability 9.0 or below");
        *error = CUDA_ERROR_NO_BINARY_FOR_GPU;
        return NULL;
    }
    if (best.flags & COMPRESSED)
        die("the fatbin's PTX is compressed: build it with nvcc --compress-mode=none");
    return memchr(text, 0, best.size) ? text : (*copy = copy_text(text, best.size));
}

const char *image_text(const void *image, char **copy, int *error)
{
    if (strncmp(image, "\x50\xed\x55\xba", 4) == 0)
        return fatbin_text(image, copy, error);
    if (strncmp(image, "\177ELF", 4) == 0)
        die("a bare cubin is not implemented: load a fatbin that holds PTX");
    if (!strstr(image, ".version")) {
        *error = CUDA_ERROR_INVALID_IMAGE;
        return NULL;
    }
    return image;
}
