/* Shared virtual memory. A kernel finds all but its boxes through pointers, so each launch has to
 * name every allocation. */
#include <stdlib.h>

#include "base/error.h"
#include "engine/opencl/opencl.h"

static int remember(struct rk_opencl *cl, void *address, struct rk_svm_facts facts)
{
    const size_t count = cl->allocation_count + 1;
    pthread_mutex_lock(&cl->lock);
    void **addresses = realloc(cl->allocations, count * sizeof *addresses);
    struct rk_svm_facts *all_facts = realloc(cl->allocation_facts, count * sizeof facts);
    cl->allocations = addresses ? addresses : cl->allocations;
    cl->allocation_facts = all_facts ? all_facts : cl->allocation_facts;
    if (addresses && all_facts) {
        addresses[cl->allocation_count] = address;
        all_facts[cl->allocation_count++] = facts;
    }
    pthread_mutex_unlock(&cl->lock);
    cl->has_new_allocations = true;
    return addresses && all_facts ? 0 : rk_fail(-ENOMEM, "out of memory for a list of allocations");
}

static int fill_with_zeros(const struct rk_opencl *cl, void *address, size_t size)
{
    const char zero = 0;
    int status =
        RK_CL(&cl->api, clEnqueueSVMMemFill, cl->queue, address, &zero, 1, size, 0, NULL, NULL);
    return status ? status : RK_CL(&cl->api, clFinish, cl->queue);
}

int rk_opencl_allocate_here(struct rk_opencl *cl, enum rk_svm_kind kind, size_t size,
                            void **address)
{
    /* Without atomics, a device may keep shared memory in its caches until the kernel ends. */
    const uint64_t shared =
        RK_CL_MEM_SVM_FINE_GRAIN_BUFFER | (cl->persists ? RK_CL_MEM_SVM_ATOMICS : 0);
    const uint64_t flags = RK_CL_MEM_READ_WRITE | (kind == RK_SVM_DEVICE ? 0 : shared);
    void *made = cl->api.clSVMAlloc(cl->context, flags, size, 0); /* aligned for any type */
    if (!made)
        return rk_fail(-ENOMEM, "cannot get %zu bytes of the memory of %s", size, cl->title);
    int status = 0;
    if (kind == RK_SVM_DEVICE)
        status = fill_with_zeros(cl, made, size);
    else
        memset(made, 0, size);
    if (!status)
        status = remember(cl, made, (struct rk_svm_facts){ size, kind });
    if (status)
        cl->api.clSVMFree(cl->context, made);
    else
        *address = made;
    return status;
}

static int call(struct rk_opencl *cl, struct rk_opencl_request *request)
{
    return rk_opencl_call(cl, request, cl->simd.setup->opts.deadline_ns);
}

static int allocate_request(struct rk_opencl *cl, struct rk_opencl_request *request)
{
    return rk_opencl_allocate_here(cl, request->kind, request->size, &request->address);
}

int rk_opencl_allocate(struct rk_opencl *cl, enum rk_svm_kind kind, size_t size, void **address)
{
    struct rk_opencl_request request = { allocate_request, .size = size, .kind = kind };
    int status = call(cl, &request);
    if (!status)
        *address = request.address;
    return status;
}

static int free_request(struct rk_opencl *cl, struct rk_opencl_request *request)
{
    pthread_mutex_lock(&cl->lock);
    size_t at = 0;
    while (cl->allocations[at] != request->address)
        at++;
    cl->allocations[at] = cl->allocations[--cl->allocation_count];
    cl->allocation_facts[at] = cl->allocation_facts[cl->allocation_count];
    pthread_mutex_unlock(&cl->lock);
    cl->has_new_allocations = true;
    cl->api.clSVMFree(cl->context, request->address);
    return 0;
}

/* It fails only on a lost engine, and that must not replace the caller's error. */
void rk_opencl_free(struct rk_opencl *cl, void *address)
{
    if (address && !rk_opencl_is_lost(cl))
        (void)call(cl, &(struct rk_opencl_request){ free_request, address });
}

static int upload_request(struct rk_opencl *cl, struct rk_opencl_request *request)
{
    return RK_CL(&cl->api, clEnqueueSVMMemcpy, cl->queue, true, request->address, request->bytes,
                 request->size, 0, NULL, NULL);
}

/* Goes through a copy that can be left to the driver thread if it never returns. */
int rk_opencl_upload(struct rk_opencl *cl, void *address, const void *bytes, size_t size)
{
    void *copy = malloc(size);
    if (!copy)
        return rk_fail(-ENOMEM, "out of memory for a copy of %zu bytes", size);
    memcpy(copy, bytes, size);
    int status = call(cl, &(struct rk_opencl_request){ upload_request, address, copy, size });
    if (status != -ETIMEDOUT)
        free(copy);
    return status;
}

/* The start of the program's buffer in which `address` lies, or NULL. */
static void *find_buffer(struct rk_opencl *cl, const void *address)
{
    void *found = NULL;
    pthread_mutex_lock(&cl->lock);
    for (size_t at = 0; at < cl->allocation_count; at++)
        if (cl->allocation_facts[at].kind == RK_SVM_BUFFER &&
            (uintptr_t)address - (uintptr_t)cl->allocations[at] < cl->allocation_facts[at].size)
            found = cl->allocations[at];
    pthread_mutex_unlock(&cl->lock);
    return found;
}

bool rk_opencl_reaches(struct rk_engine *engine, const void *host)
{
    return rk_opencl_of(engine)->device.shares_all_memory ||
           find_buffer(rk_opencl_of(engine), host);
}

int rk_opencl_allocate_buffer(struct rk_engine *engine, size_t bytes, void **host)
{
    struct rk_opencl *cl = rk_opencl_of(engine);
    if (!cl->device.shares_buffers)
        return rk_fail(-EOPNOTSUPP,
                       "%s has no fine-grained shared memory, so its handlers can have no buffers",
                       cl->title);
    return rk_opencl_allocate(cl, RK_SVM_BUFFER, bytes, host);
}

int rk_opencl_free_buffer(struct rk_engine *engine, void *host)
{
    if (find_buffer(rk_opencl_of(engine), host) != host)
        return -ENOENT;
    rk_opencl_free(rk_opencl_of(engine), host);
    return 0;
}
