/* Sharing the GPU with the program's own CUDA code. rk uses the device's primary context. */
#ifndef RK_GPU_H
#define RK_GPU_H

#include "base.h"

#define RK_MAX_BUFFERS 8

/* Memory of the program's that an actor's handlers reach through rk_buffer(). It must outlive the
 * actor. rk never copies between the two. `device` is an address on the runtime's own CUDA device,
 * so an actor with buffers runs on no other. */
typedef struct rk_buffer_binding {
    uint64_t device;      /* a CUdeviceptr or cudaMalloc pointer; 0 keeps the actor off the GPU */
    void *host;           /* what SIMD workers and OpenCL use; NULL keeps the actor off them */
    uint64_t reserved[2]; /* zero */
} rk_buffer_binding;

/* Zeroed memory for the `host` of a binding, which the program and the handlers on an OpenCL device
 * such as "opencl:0" both address. Few of those can reach any other memory of the host's. It lasts
 * until it is freed or the runtime closes. -EOPNOTSUPP: the device has no such memory. */
RK_API int rk_buffer_allocate(rk_runtime *runtime, const char *device, size_t bytes, void **host);

/* Accepts NULL. -EINVAL: it is not from that call. */
RK_API int rk_buffer_free(rk_runtime *runtime, void *host);

/* Returns once no kernel of this runtime is on any GPU; none is launched until the matching
 * rk_gpu_resume(). Messages wait in the rings meanwhile. Calls nest, and succeed without a GPU.
 * A device that opens meanwhile still runs the short kernel that checks it.
 * -ETIMEDOUT: a handler is still running, and nothing is suspended. */
RK_API int rk_gpu_suspend(rk_runtime *runtime, int64_t timeout_ns);

/* -EINVAL: not suspended. */
RK_API int rk_gpu_resume(rk_runtime *runtime);

#endif
