#include "vad_weights.h"

#include <math.h>
#include <string.h>

#include "../../examples/vad/model.h"
#include "harness.h"

static size_t inputs_of(const rk_tensor *tensor)
{
    size_t inputs = 1;
    for (size_t axis = 1; axis < tensor->rank; axis++)
        inputs *= tensor->shape[axis];
    return inputs;
}

void write_vad_weights(const char *path)
{
    const rk_tensor_list list = vad_weights_tensors();
    const char *header = "";
    size_t bytes = 0;
    for (const rk_tensor *tensor = list.tensors; tensor < list.tensors + list.count; tensor++) {
        const char *shape = format("%zu", tensor->shape[0]);
        for (size_t axis = 1; axis < tensor->rank; axis++)
            shape = format("%s,%zu", shape, tensor->shape[axis]);
        const size_t end = bytes + tensor->shape[0] * inputs_of(tensor) * sizeof(float);
        header = format("%s%c\"%s\":{\"dtype\":\"F32\",\"shape\":[%s],\"data_offsets\":[%zu,%zu]}",
                        header, bytes ? ',' : '{', tensor->name, shape, bytes, end);
        bytes = end;
    }
    const uint64_t length = strlen(header) + 1;
    FILE *file = fopen(path, "w");
    cr_assert(file && fwrite(&length, sizeof length, 1, file) && fprintf(file, "%s}", header) > 0);
    for (const rk_tensor *tensor = list.tensors; tensor < list.tensors + list.count; tensor++) {
        const double scale = tensor->rank == 1 ? 0.1 : sqrt(6.0 / (double)inputs_of(tensor));
        for (size_t at = 0; at < tensor->shape[0] * inputs_of(tensor); at++)
            (void)fwrite(&(float){ (float)(scale * (2 * random_unit() - 1)) }, sizeof(float), 1,
                         file);
    }
    cr_assert(!ferror(file) && !fclose(file));
}
