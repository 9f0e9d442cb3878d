#include "base/bytes.h"

#include <stdlib.h>

bool rk_writer_grow(struct rk_writer *writer, size_t more)
{
    size_t capacity = writer->size + writer->size / 2 + more + 4096;
    uint8_t *larger = writer->out_of_memory ? NULL : realloc(writer->bytes, capacity);
    writer->out_of_memory = !larger;
    if (larger) {
        writer->bytes = larger;
        writer->capacity = capacity;
    }
    return larger;
}
