/* The container: 8 bytes of length, a JSON header of that length, and the tensors' bytes. */
#ifndef RK_SAFETENSORS_FILE_H
#define RK_SAFETENSORS_FILE_H

#include <jansson.h>
#include <stdint.h>
#include <stdio.h>

struct rk_tensor_file {
    const char *path;
    json_t *header; /* without its "__metadata__" */
    unsigned char *data;
};

/* Opens it and reads the header, so that a file of another model is refused before its data is
 * read.
 */
int rk_tensor_file_open(const char *path, FILE **stream, struct rk_tensor_file *file);

/* Reads `size` bytes of data, which must be all that is left. */
int rk_tensor_file_read(FILE *stream, size_t size, struct rk_tensor_file *file);

#endif
