#include "worker.h"

bool watermark_follow(rk_nats *worker, int64_t time)
{
    struct watermark *watermark = &worker->watermark;
    const int64_t step = worker->opts.watermark_step_ns;
    watermark->newest = time > watermark->newest ? time : watermark->newest;
    const int64_t allowed = (watermark->newest - worker->opts.lateness_ns) / step * step;
    if (allowed <= watermark->time)
        return false;
    watermark->time = allowed;
    watermark->is_unsent = true;
    return true;
}

int watermark_send(rk_nats *worker)
{
    struct watermark *watermark = &worker->watermark;
    int status = watermark->is_unsent ? rk_send_tick(worker->sender, watermark->time, 0) : 0;
    if (!status)
        watermark->is_unsent = false;
    return status == -EAGAIN ? 0 : status;
}
