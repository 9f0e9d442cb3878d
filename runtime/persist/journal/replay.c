/* Sending a journal's entries again. */
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/pages.h"
#include "graph/abort.h"
#include "persist/journal/journal.h"
#include "persist/journal/scan.h"

enum { BYTES_PER_CLOCK = 64 << 10 };

struct rk_replay {
    rk_sender *sender;
    char *path;
    rk_replay_opts opts;
    struct rk_scan scan;
    uint64_t wanted; /* the number of the entry to send next */
    struct rk_entry entry;
    bool has_entry, ended;
    /* When the first entry of a recording was sent again, or 0, and when it was recorded. The
     * pace is kept from there, so that lateness does not add up. */
    int64_t paced_from, first_elapsed_ns;
    rk_replay_progress progress;
};

static int explain(int status, const char *path)
{
    return rk_fail(status, "cannot replay the journal '%.300s': %s", path, rk_last_error());
}

void rk_replay_close(rk_replay *replay)
{
    if (!replay)
        return;
    if (replay->scan.fd >= 0)
        (void)close(replay->scan.fd); /* it was only read */
    rk_scan_end(&replay->scan);
    free(replay->path);
    free(replay);
}

static int open_file(rk_replay *replay, const char *path)
{
    const struct rk_value_type *type = rk_type_sent_by(replay->sender);
    replay->scan.fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* or a pipe would wait */
    if (replay->scan.fd < 0)
        return rk_fail_errno("it cannot be opened");
    if (!(replay->path = strdup(path)))
        return rk_fail(-ENOMEM, "out of memory");
    int status = rk_scan_begin(&replay->scan, replay->scan.fd);
    return status ? status : rk_scan_check_type(&replay->scan, type->name, type->size);
}

int rk_replay_open(rk_sender *sender, const char *path, const rk_replay_opts *given,
                   rk_replay **opened)
{
    rk_replay_opts opts;
    if (!sender || !path || !opened)
        return rk_fail(-EINVAL, "rk_replay_open() was given NULL");
    *opened = NULL;
    int status = rk_read_options(&opts, sizeof opts, given, "rk_replay_opts");
    if (!status && (opts.flags > RK_REPLAY_ALL || isnan(opts.speed) || opts.speed < 0))
        status = rk_fail(-EINVAL, "rk_replay_opts has an unknown flag, or a speed below 0");
    if (!status)
        status = rk_handle_check_own(&sender->handle, "rk_replay_open");
    if (status)
        return status;
    rk_replay *replay = rk_alloc_lines(sizeof *replay);
    if (!replay)
        return -ENOMEM;
    *replay = (rk_replay){ .sender = sender, .opts = opts, .wanted = rk_next_entry(sender) };
    status = open_file(replay, path);
    if (status) {
        rk_replay_close(replay);
        return explain(status, path);
    }
    replay->progress.offset = replay->scan.offset;
    *opened = replay;
    return 0;
}

static int read_record(rk_replay *replay)
{
    const struct rk_scan *scan = &replay->scan;
    int status = rk_scan_next(&replay->scan, &replay->entry);
    replay->has_entry = status > 0;
    replay->ended = !status;
    replay->progress.torn_bytes = scan->torn_bytes;
    if (scan->torn_bytes)
        rk_graph_log(replay->sender->handle.actor->runtime, RK_LOG_WARNING,
                     "the journal '%.300s' ends in a torn record of %llu bytes at offset %llu; "
                     "all before it is whole",
                     replay->path, (unsigned long long)scan->torn_bytes,
                     (unsigned long long)scan->offset);
    return status < 0 && status != -EAGAIN ? explain(status, replay->path) : 0;
}

static int64_t due_time(rk_replay *replay, int64_t now)
{
    if (!replay->paced_from) {
        replay->paced_from = now;
        replay->first_elapsed_ns = replay->entry.elapsed_ns;
    }
    double span =
        (double)(replay->entry.elapsed_ns - replay->first_elapsed_ns) / replay->opts.speed;
    return span >= (double)RK_FOREVER ? RK_FOREVER
                                      : rk_later(replay->paced_from, span > 0 ? (int64_t)span : 0);
}

static int keep_pace(rk_replay *replay, int64_t deadline)
{
    int64_t now = rk_now_ns(), due = due_time(replay, now);
    struct rk_wait wait = { .timeout_ns = RK_MIN(due, deadline) - now };
    int status = 0;
    for (; !status && now < RK_MIN(due, deadline); now = rk_now_ns()) {
        status = rk_sender_check(replay->sender);
        status = status ? status : rk_wait(&replay->sender->handle, &wait);
    }
    replay->progress.due_ns = now < due ? due : 0;
    if (status && status != -ETIMEDOUT)
        return status;
    return now < due ? rk_fail_plainly(-EAGAIN, "the journal's next entry is not due yet") : 0;
}

static int send_entry(rk_sender *sender, const struct rk_entry *entry, int64_t timeout_ns)
{
    rk_send_opts opts = { sizeof opts, entry->key, entry->extras[RK_ENTRY_TAG],
                          (int64_t)entry->extras[RK_ENTRY_TIME],
                          (int64_t)entry->extras[RK_ENTRY_MAX_AGE] };
    if (entry->kind == RK_ENTRY_TICK)
        return rk_send_tick(sender, (int64_t)entry->key, timeout_ns);
    if (entry->kind == RK_ENTRY_IDLE)
        return rk_send_idle(sender, timeout_ns);
    if (entry->kind == RK_ENTRY_PARAMS)
        return rk_send_params(sender, entry->bytes, entry->length, timeout_ns);
    if (opts.tag || opts.time || opts.max_age_ns)
        return rk_send_with(sender, &opts, entry->bytes, entry->length, timeout_ns);
    return rk_send(sender, entry->key, entry->bytes, entry->length, timeout_ns);
}

/* The clock is read only for an entry that has to wait. */
static int send_in_time(rk_replay *replay, int64_t deadline)
{
    int status = replay->opts.speed > 0 ? keep_pace(replay, deadline) : 0;
    if (status)
        return status;
    status = send_entry(replay->sender, &replay->entry, 0);
    if (status == -EAGAIN)
        status = send_entry(replay->sender, &replay->entry, deadline - rk_now_ns());
    replay->wanted += !status;
    replay->progress.sent += !status;
    return status;
}

static int play_record(rk_replay *replay, int64_t deadline)
{
    uint64_t number = replay->scan.number - 1;
    int status = 0;
    if (replay->entry.kind == RK_ENTRY_START)
        replay->paced_from = 0;
    else if ((replay->opts.flags & RK_REPLAY_ALL) || number == replay->wanted)
        status = send_in_time(replay, deadline);
    else if (number < replay->wanted)
        replay->progress.skipped++;
    else
        status =
            rk_fail(-ERANGE,
                    "the journal '%.300s' goes on at entry %llu, and the sender has only come "
                    "to %llu; restore a later snapshot, or replay an earlier journal first",
                    replay->path, (unsigned long long)number, (unsigned long long)replay->wanted);
    if (!status) {
        replay->has_entry = false;
        replay->progress.offset = replay->scan.offset;
    }
    return status;
}

static int check_abort_reason(const rk_replay *replay, int64_t deadline)
{
    int status = rk_actor_abort_reason(replay->sender->handle.actor, 0);
    if (!status && rk_now_ns() > deadline)
        return rk_fail_plainly(-EAGAIN, "the journal has not been read to its end yet");
    return status;
}

/* Work is counted in bytes, since one entry may be as large as a million others. */
static int play(rk_replay *replay, int64_t deadline)
{
    const struct rk_scan *scan = &replay->scan;
    uint64_t checked_at = scan->offset;
    int status = 0;
    while (!status && !replay->ended) {
        if (!replay->has_entry)
            status = read_record(replay);
        if (!status && replay->has_entry)
            status = play_record(replay, deadline);
        if (!status && !replay->ended &&
            (scan->search_offset || scan->offset - checked_at >= BYTES_PER_CLOCK)) {
            checked_at = scan->offset;
            status = check_abort_reason(replay, deadline);
        }
    }
    return status;
}

int rk_replay_run(rk_replay *replay, int64_t timeout_ns)
{
    int status = replay ? rk_check_process(replay->sender->handle.generation)
                        : rk_fail(-EINVAL, "the replay is NULL");
    if (status)
        return status;
    uint32_t flags = replay->sender->flags;
    replay->sender->flags &= ~(uint32_t)RK_DROP_WHEN_FULL;
    status = play(replay, timeout_ns > 0 ? rk_deadline(timeout_ns) : 0);
    replay->sender->flags = flags;
    return status == -EAGAIN && timeout_ns > 0 ? -ETIMEDOUT : status;
}

int rk_get_replay_progress(const rk_replay *replay, rk_replay_progress *progress)
{
    if (!replay)
        return rk_fail(-EINVAL, "the replay is NULL");
    return rk_write_result(progress, &replay->progress, sizeof *progress, "rk_replay_progress");
}
