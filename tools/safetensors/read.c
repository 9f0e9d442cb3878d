/* Finding each tensor of the params in a file, checking it, and copying it. */
#include <rk/safetensors.h>
#include <stdlib.h>
#include <string.h>

#include "error.h"
#include "file.h"
#include "values.h"

/* Where the file has one of the tensors. */
struct source {
    const char *name, *dtype;
    size_t values, begin, end;
};

static int check_request(const char *path, const rk_tensor *tensor, size_t size, size_t *values)
{
    size_t bytes = tensor->name && tensor->dtype ? rk_dtype_size(tensor->dtype) : 0;
    bool fits = bytes && tensor->rank <= RK_MAX_RANK && tensor->offset <= size;
    *values = 1;
    for (size_t axis = 0; fits && axis < tensor->rank; axis++) {
        fits = !__builtin_mul_overflow(bytes, tensor->shape[axis], &bytes);
        *values *= tensor->shape[axis];
    }
    if (fits && bytes <= size - tensor->offset)
        return 0;
    return rk_file_error(-EINVAL, path,
                         "the tensor '%s' that was asked for needs a known dtype, at most %d axes, "
                         "and a place within the %zu bytes of params",
                         tensor->name ? tensor->name : "", RK_MAX_RANK, size);
}

static int find_name(const struct rk_tensor_file *file, const rk_tensor *tensor,
                     struct source *source)
{
    const char *name;
    json_t *entry;
    if (json_object_get(file->header, tensor->name)) {
        source->name = tensor->name;
        return 0;
    }
    json_object_foreach(file->header, name, entry)
        if (rk_tensor_is_named(tensor->name, name)) {
            source->name = name;
            return 0;
        }
    char held[200] = "";
    json_object_foreach(file->header, name, entry) {
        const size_t used = strlen(held), room = sizeof held - sizeof ", ..." - used;
        if ((size_t)snprintf(held + used, room, "%s%s", used ? ", " : "", name) >= room) {
            snprintf(held + used, sizeof held - used, "%s...", used ? ", " : "");
            break;
        }
    }
    return rk_file_error(-EPROTOTYPE, file->path, "it has no tensor '%s'; it has %s", tensor->name,
                         *held ? held : "none");
}

static int check_shape(const char *path, const rk_tensor *tensor, const char *name, json_t *shape)
{
    json_t *wanted = json_array();
    for (size_t axis = 0; axis < tensor->rank; axis++)
        json_array_append_new(wanted, json_integer((json_int_t)tensor->shape[axis]));
    int status = 0;
    if (!json_equal(shape, wanted)) {
        char has[128] = "", needs[128] = "";
        json_dumpb(shape, has, sizeof has - 1, 0);
        json_dumpb(wanted, needs, sizeof needs - 1, 0);
        status = rk_file_error(-EPROTOTYPE, path, "'%s' has the shape %s, and the params have %s",
                               name, has, needs);
    }
    json_decref(wanted);
    return status;
}

static int check_entry(const struct rk_tensor_file *file, const rk_tensor *tensor,
                       struct source *source)
{
    json_t *shape;
    json_int_t begin, end;
    json_error_t error;
    if (json_unpack_ex(json_object_get(file->header, source->name), &error, 0,
                       "{s:s, s:o, s:[II!]}", "dtype", &source->dtype, "shape", &shape,
                       "data_offsets", &begin, &end))
        return rk_file_error(-EBADMSG, file->path, "the header of '%s' is damaged: %s",
                             source->name, error.text);
    if (!rk_dtype_converts(source->dtype, tensor->dtype))
        return rk_file_error(-EPROTOTYPE, file->path, "'%s' holds %s, and the params hold %s",
                             source->name, source->dtype, tensor->dtype);
    const int status = check_shape(file->path, tensor, source->name, shape);
    if (status)
        return status;
    source->begin = (size_t)begin;
    source->end = (size_t)end;
    if (begin < 0 || end < begin ||
        source->end - source->begin != source->values * rk_dtype_size(source->dtype))
        return rk_file_error(-EBADMSG, file->path, "the bytes of '%s' do not fit its shape",
                             source->name);
    return 0;
}

/* A tensor that was left out, such as a bias, would give wrong results without a sign. */
static int check_all_used(const struct rk_tensor_file *file, const struct source *sources,
                          size_t count)
{
    const char *name;
    json_t *entry;
    json_object_foreach(file->header, name, entry) {
        size_t uses = 0;
        for (size_t at = 0; at < count; at++)
            uses += strcmp(sources[at].name, name) == 0;
        if (uses != 1)
            return rk_file_error(-EPROTOTYPE, file->path,
                                 "it has a tensor '%s', for which the params have %s field", name,
                                 uses ? "more than one" : "no");
    }
    return 0;
}

/* The tensors fill the data with neither gaps nor overlaps. */
static int measure_data(const char *path, const struct source *sources, size_t count, size_t *size)
{
    *size = 0;
    for (size_t at = 0; at < count; at++)
        *size += sources[at].end - sources[at].begin;
    for (const struct source *one = sources; one < sources + count; one++) {
        bool is_apart = one->end <= *size;
        for (const struct source *other = sources; other < one; other++)
            is_apart &= one->end <= other->begin || other->end <= one->begin;
        if (!is_apart)
            return rk_file_error(-EBADMSG, path, "the header gives '%s' a wrong place", one->name);
    }
    return 0;
}

static int convert_all(const struct rk_tensor_file *file, const rk_tensor *tensors,
                       const struct source *sources, size_t count, unsigned char *params)
{
    for (size_t at = 0; at < count; at++)
        if (!rk_convert_values(sources[at].dtype, tensors[at].dtype, file->data + sources[at].begin,
                               sources[at].values, params ? params + tensors[at].offset : NULL))
            return rk_file_error(-ERANGE, file->path, "'%s' has a value that is too large for %s",
                                 sources[at].name, tensors[at].dtype);
    return 0;
}

static int read_tensors(FILE *stream, struct rk_tensor_file *file, const rk_tensor *tensors,
                        struct source *sources, size_t count, void *params, size_t size)
{
    int status = 0;
    for (size_t at = 0; !status && at < count; at++) {
        status = check_request(file->path, &tensors[at], size, &sources[at].values);
        if (!status)
            status = find_name(file, &tensors[at], &sources[at]);
        if (!status)
            status = check_entry(file, &tensors[at], &sources[at]);
    }
    size_t data_size = 0;
    if (!status)
        status = check_all_used(file, sources, count);
    if (!status)
        status = measure_data(file->path, sources, count, &data_size);
    if (!status)
        status = rk_tensor_file_read(stream, data_size, file);
    if (!status) /* a dry run, so that an error leaves the params as they were */
        status = convert_all(file, tensors, sources, count, NULL);
    return status ? status : convert_all(file, tensors, sources, count, params);
}

int rk_read_safetensors(const char *path, const rk_tensor *tensors, size_t count, void *params,
                        size_t size)
{
    if (!path || !params || (count && !tensors))
        return rk_file_error(-EINVAL, "rk_read_safetensors", "the path, tensors or params is NULL");
    struct source *sources = calloc(count + 1, sizeof *sources);
    if (!sources)
        return rk_file_error(-ENOMEM, path, "there is no memory for %zu tensors", count);
    FILE *stream;
    struct rk_tensor_file file;
    int status = rk_tensor_file_open(path, &stream, &file);
    if (!status)
        status = read_tensors(stream, &file, tensors, sources, count, params, size);
    if (stream)
        (void)fclose(stream); /* it was only read */
    json_decref(file.header);
    free(file.data);
    free(sources);
    return status;
}
