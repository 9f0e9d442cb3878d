/* Memory that the program shares with the handlers on a device. */
#include "base/error.h"
#include "graph/change.h"
#include "graph/devices.h"

static int open_one_device(rk_runtime *runtime, const char *device, struct rk_engine **engine)
{
    struct rk_device_names names;
    int status = rk_device_names_read(device, &names);
    if (!status && names.count != 1)
        status = rk_fail(-EINVAL, "a buffer is for one device, and '%.100s' is a list", device);
    if (!status)
        status = rk_graph_open_devices(runtime, &names);
    if (status)
        return status;
    *engine = rk_engines_find(&runtime->engines, names.all[0]);
    if ((*engine)->ops->allocate_buffer)
        return 0;
    return rk_fail(-EOPNOTSUPP, "%s has no buffers of rk's; bind memory of the program's own",
                   (*engine)->name);
}

int rk_buffer_allocate(rk_runtime *runtime, const char *device, size_t bytes, void **host)
{
    struct rk_engine *engine;
    int status = rk_graph_check(runtime);
    if (!status && (!device || !bytes || !host))
        status = rk_fail(-EINVAL, "rk_buffer_allocate() needs a device, a size and a place");
    if (!status)
        status = open_one_device(runtime, device, &engine);
    if (!status)
        status = rk_change_begin(runtime);
    if (status)
        return status;
    status = rk_change_quiesce(runtime, rk_engine_bit(engine));
    if (!status)
        status = engine->ops->allocate_buffer(engine, bytes, host);
    rk_change_end(runtime);
    return status;
}

int rk_buffer_free(rk_runtime *runtime, void *host)
{
    int status = host ? rk_change_begin(runtime) : 0;
    if (status || !host)
        return status;
    status = -ENOENT;
    RK_EACH_ENGINE(engine, &runtime->engines)
        if (status == -ENOENT && engine->ops->free_buffer &&
            !(status = rk_change_quiesce(runtime, rk_engine_bit(engine))))
            status = engine->ops->free_buffer(engine, host);
    rk_change_end(runtime);
    return status == -ENOENT ? rk_fail(-EINVAL, "%p is not from rk_buffer_allocate()", host)
                             : status;
}
