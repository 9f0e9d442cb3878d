/* The names and shapes of the arrays in a struct of params, by which they are found in a file. */
#ifndef RK_TENSOR_H
#define RK_TENSOR_H

#include "base.h"

#define RK_MAX_RANK 6

typedef struct rk_tensor {
    const char *name;  /* "fc1.weight" for the member `weight` of the field `fc1` */
    const char *dtype; /* as safetensors names it: "F32", "F64", "I32", "U8", "BOOL" and so on */
    size_t offset;     /* in the params */
    size_t rank;       /* 0 for a single number */
    size_t shape[RK_MAX_RANK];
} rk_tensor;

typedef struct rk_tensor_list {
    const rk_tensor *tensors;
    size_t count;
} rk_tensor_list;

#endif
