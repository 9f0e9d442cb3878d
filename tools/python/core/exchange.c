#include "core.h"

#include "exchange.h"

/* Short bursts let the actor work on one while the next is copied. */
enum { BURST_BYTES = 8 << 10 };

static int send_one(struct line *line, struct exchange *job, int64_t timeout_ns)
{
    const rk_send_opts opts = RK_INIT(rk_send_opts, .key = job->keys ? job->keys[job->sent] : 0,
                                      .tag = line->needs_tags && job->count > 1 ? job->sent : 0);
    const int status = rk_send_with(line->sender, &opts, job->requests + job->sent * line->in_size,
                                    line->in_size, timeout_ns);
    job->sent += !status;
    line->open += !status;
    return status;
}

static int send_burst(struct line *line, struct exchange *job, int64_t timeout_ns)
{
    const size_t left = Py_MIN(job->count - job->sent, line->window - line->open);
    size_t count = Py_MIN(left, Py_MAX(BURST_BYTES / line->in_size, 1));
    int status = 0;
    void *room;
    if (line->needs_tags || count == 1) {
        for (; !status && count; count--, timeout_ns = 0)
            status = send_one(line, job, timeout_ns);
        return status;
    }
    if ((status = rk_reserve(line->sender, count, &room, &count, timeout_ns)))
        return status;
    memcpy(room, job->requests + job->sent * line->in_size, count * line->in_size);
    if ((status = rk_commit(line->sender, count, job->keys ? job->keys + job->sent : NULL, NULL)))
        return status;
    job->sent += count;
    line->open += count;
    return 0;
}

/* Accounts for one record of the receiver's, and returns the index of its request. */
static size_t note(struct line *line, struct exchange *job, const rk_info *info)
{
    const size_t index = line->needs_tags ? info->tag : job->completed;
    const bool is_last = info->flags & RK_COMPLETE;
    line->open -= is_last;
    if (!job->sent)
        return 0;
    job->completed += is_last;
    if (info->error && (!job->failures++ || index < job->first_failed)) {
        job->first_failed = index;
        job->first_error = info->error;
    }
    return index;
}

static int note_burst(struct line *line, struct exchange *job, size_t count)
{
    rk_info info = RK_INIT(rk_info);
    if (line->max_outputs == 1 && !job->origins && job->sent) { /* so each is a completion */
        line->open -= count;
        job->completed += count;
        return 0;
    }
    for (size_t at = 0; at < count; at++) {
        const int status = rk_peek_info(line->receiver, at, &info);
        if (status)
            return status;
        const size_t index = note(line, job, &info);
        if (job->origins && job->sent)
            job->origins[job->received + at] = (int64_t)index;
    }
    return 0;
}

static int receive_burst(struct line *line, struct exchange *job, int64_t timeout_ns)
{
    rk_burst burst;
    /* With no room it still looks, as only a completion without an output may be left. */
    const size_t most = job->sent ? Py_MAX(job->room - job->received, 1) : line->window;
    int status = rk_peek(line->receiver, most, &burst, timeout_ns);
    if (status == -ENOMSG || status == -ENOSPC) {
        rk_info info = RK_INIT(rk_info);
        if (!(status = rk_peek_info(line->receiver, 0, &info)))
            note(line, job, &info);
        return status;
    }
    if (status)
        return status;
    if (job->sent && job->received == job->room)
        return (status = rk_release(line->receiver, 0)) ? status : EXCHANGE_NEEDS_ROOM;
    if ((status = note_burst(line, job, burst.count)))
        return status;
    if (job->sent) {
        copy_burst(job->replies + job->received * line->out_size, &burst);
        job->received += burst.count;
    }
    return rk_release(line->receiver, burst.count);
}

/* It waits to send only when no request is open. Otherwise a reply is due, and makes room. */
static int step(struct line *line, struct exchange *job, int64_t timeout_ns)
{
    const bool has_leftovers = line->open && !job->sent;
    if (!has_leftovers && job->sent < job->count && line->open < line->window) {
        const int status = send_burst(line, job, line->open ? 0 : timeout_ns);
        if (!would_wait(status) || !line->open)
            return status;
    }
    return receive_burst(line, job, timeout_ns);
}

void exchange_begin(struct line *line, struct exchange *job)
{
    if (!line->open)
        (void)send_one(line, job, 0); /* exchange_run() meets the same error again */
}

int exchange_run(struct line *line, struct exchange *job, int64_t slice_ns)
{
    /* The first step goes without the clock, so that a lone call never reads it. */
    int64_t began = 0, spent = 0;
    for (size_t steps = 0; job->completed < job->count; steps++) {
        if (steps == 1)
            began = rk_now_ns();
        else if (began && (spent = rk_now_ns() - began) >= slice_ns)
            return -ETIMEDOUT;
        const int status = step(line, job, slice_ns - spent);
        if (status)
            return status;
    }
    return 0;
}
