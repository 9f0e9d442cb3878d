#include "file.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "error.h"

enum { MOST_HEADER_BYTES = 100000000 }; /* the format's own limit */

static int fail_short(FILE *stream, const char *path, const char *part)
{
    if (ferror(stream))
        return rk_file_error(-errno, path, "%s", strerror(errno));
    return rk_file_error(-EBADMSG, path, "the file ends within its %s; copy or download it again",
                         part);
}

/* What people mistake for weights most often. */
static int fail_format(const char *path, const char *start)
{
    static const struct {
        const char *start, *what;
    } formats[] = {
        { "PK\3\4", "a zip file, as torch.save and numpy.savez write; save the tensors with the "
                    "package safetensors" },
        { "version ", "a Git LFS pointer; fetch the file itself with git lfs pull" },
        { "<", "a web page; download the file itself" },
    };
    for (size_t at = 0; at < sizeof formats / sizeof *formats; at++)
        if (strncmp(start, formats[at].start, strlen(formats[at].start)) == 0)
            return rk_file_error(-EBADMSG, path, "this is not a safetensors file, but %s",
                                 formats[at].what);
    return rk_file_error(-EBADMSG, path, "this is not a safetensors file");
}

static int parse_header(const char *text, size_t size, struct rk_tensor_file *file)
{
    json_error_t error;
    file->header = json_loadb(text, size, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &error);
    if (!json_is_object(file->header))
        return rk_file_error(-EBADMSG, file->path, "its header is damaged: %s",
                             file->header ? "it is no JSON object" : error.text);
    json_object_del(file->header, "__metadata__");
    return 0;
}

int rk_tensor_file_open(const char *path, FILE **stream, struct rk_tensor_file *file)
{
    *file = (struct rk_tensor_file){ .path = path };
    *stream = fopen(path, "rbe");
    if (!*stream)
        return rk_file_error(-errno, path, "%s", strerror(errno));
    char start[sizeof(uint64_t)];
    if (fread(start, sizeof start, 1, *stream) != 1)
        return fail_short(*stream, path, "first 8 bytes");
    uint64_t size;
    memcpy(&size, start, sizeof size);
    size = le64toh(size);
    if (!size || size > MOST_HEADER_BYTES)
        return fail_format(path, start);

    char *text = malloc(size);
    if (!text)
        return rk_file_error(-ENOMEM, path, "there is no memory for its header");
    const int status = fread(text, size, 1, *stream) == 1 ? parse_header(text, size, file)
                                                          : fail_short(*stream, path, "header");
    free(text);
    return status;
}

int rk_tensor_file_read(FILE *stream, size_t size, struct rk_tensor_file *file)
{
    file->data = malloc(size + 1);
    if (!file->data)
        return rk_file_error(-ENOMEM, file->path, "there is no memory for its %zu bytes", size);
    const size_t got = fread(file->data, 1, size + 1, stream);
    if (got < size || ferror(stream))
        return fail_short(stream, file->path, "tensors");
    if (got > size)
        return rk_file_error(-EBADMSG, file->path, "it has more bytes than its header lists");
    return 0;
}
