/* Opening a journal. */
#include "persist/journal/journal.h"

#include <unistd.h>

#include "base/disk.h"
#include "base/pages.h"
#include "base/thread.h"
#include "graph/abort.h"
#include "persist/journal/scan.h"

#define USUAL_SYNC_NS (100 * RK_MS)

enum { USUAL_BUFFER_BYTES = 4 << 20 };

static int read_to_end(struct rk_scan *scan, const rk_sender *sender)
{
    const struct rk_value_type *type = rk_type_sent_by(sender);
    struct rk_entry entry;
    int status = rk_scan_check_type(scan, type->name, type->size);
    for (bool ended = false; !status && !ended;) {
        int found = rk_scan_next(scan, &entry);
        ended = !found;
        status =
            found < 0 && found != -EAGAIN ? found : rk_actor_abort_reason(sender->handle.actor, 0);
    }
    if (!status && scan->number > rk_next_entry(sender))
        return rk_fail(-EEXIST,
                       "it has come to entry %llu and the sender only to %llu; replay it first, "
                       "or record to another file",
                       (unsigned long long)scan->number, (unsigned long long)rk_next_entry(sender));
    return status;
}

/* Leaves the file with a whole header and whole records. */
static int mend(rk_journal *journal, const struct rk_scan *scan, const rk_sender *sender)
{
    const struct rk_value_type *type = rk_type_sent_by(sender);
    uint8_t header[RK_JOURNAL_HEADER_BYTES];
    rk_journal_make_header(header, type->name, type->size);
    journal->file.first_offset = RK_MAX(scan->offset, sizeof header);
    if (scan->torn_bytes)
        rk_graph_log(sender->handle.actor->runtime, RK_LOG_WARNING,
                     "the journal '%.300s' ends in a torn record of %llu bytes at offset %llu, "
                     "which is now cut off",
                     journal->path, (unsigned long long)scan->torn_bytes,
                     (unsigned long long)scan->offset);
    if ((scan->torn_bytes && ftruncate(scan->fd, (off_t)scan->offset)) ||
        (!scan->offset && rk_disk_write(scan->fd, header, sizeof header, 0)))
        return rk_fail_errno("it cannot be written");
    return 0;
}

static int open_file(rk_journal *journal, const rk_sender *sender)
{
    struct rk_scan scan;
    int status = rk_journal_file_open(&journal->file, journal->path);
    if (status)
        return status;
    status = rk_scan_begin(&scan, journal->file.fd);
    if (!status)
        status = read_to_end(&scan, sender);
    if (!status)
        status = mend(journal, &scan, sender);
    rk_scan_end(&scan);
    return status;
}

static int make_buffer(rk_journal *journal, const rk_sender *sender, uint64_t bytes)
{
    const rk_actor *actor = sender->handle.actor;
    uint64_t longest = RK_MAX(rk_type_sent_by(sender)->size, actor->type->params.size);
    bytes = RK_MAX(bytes ? bytes : USUAL_BUFFER_BYTES, 2 * (RK_RECORD_OVERHEAD + longest));
    for (journal->capacity = 1; journal->capacity < bytes;)
        journal->capacity *= 2;
    void *pages;
    int status = rk_pages_map(2 * journal->capacity, RK_ANY_NODE, &pages);
    if (!status) {
        journal->buffer = pages;
        journal->stage = journal->buffer + journal->capacity;
    }
    return status;
}

/* The thread makes the first sync, so that an interrupt can end the wait for a slow disk. */
static int start_thread(rk_journal *journal, rk_sender *sender)
{
    pthread_mutex_lock(&journal->lock);
    int status = rk_thread_start(&journal->thread, "rk-journal", NULL, rk_journal_main, journal);
    journal->must_join = !status;
    journal->users += !status;
    pthread_mutex_unlock(&journal->lock);
    if (status)
        return status;
    rk_journal_enlist(journal, sender->handle.actor->runtime);
    return rk_journal_await_sync(journal, 0, RK_FOREVER);
}

static int start(rk_journal *journal, rk_sender *sender, const rk_journal_opts *opts)
{
    int status = make_buffer(journal, sender, opts->buffer_size);
    if (!status)
        status = open_file(journal, sender);
    if (!status)
        status = start_thread(journal, sender);
    if (status)
        return status;
    journal->opened_at = rk_now_ns();
    rk_journal_add(journal, &(struct rk_entry){ RK_ENTRY_START, .key = rk_next_entry(sender) },
                   journal->opened_at);
    return 0;
}

int rk_journal_open(rk_sender *sender, const char *path, const rk_journal_opts *given,
                    rk_journal **opened)
{
    rk_journal_opts opts;
    if (!sender || !path || !opened)
        return rk_fail(-EINVAL, "rk_journal_open() was given NULL");
    *opened = NULL;
    int status = rk_read_options(&opts, sizeof opts, given, "rk_journal_opts");
    if (!status && (opts.sync_ns < 0 || opts.buffer_size > RK_MAX_JOURNAL_BUFFER))
        status = rk_fail(-EINVAL, "sync_ns may not be negative, nor buffer_size over 1 GiB");
    if (!status)
        status = rk_handle_check_own(&sender->handle, "rk_journal_open");
    if (!status)
        status = rk_sender_check(sender);
    if (!status && sender->tap)
        status = rk_fail(-EBUSY, "the sender has a journal already; close that first");
    if (status)
        return status;
    rk_journal *journal = rk_alloc_lines(sizeof *journal);
    if (!journal)
        return -ENOMEM;
    *journal = (rk_journal){ .tap = rk_journal_tap,
                             .generation = sender->handle.generation,
                             .path = strdup(path),
                             .file = RK_JOURNAL_NO_FILE,
                             .sync_ns = opts.sync_ns ? opts.sync_ns : USUAL_SYNC_NS,
                             .deadline_ns = sender->handle.actor->runtime->setup.opts.deadline_ns,
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .changed = PTHREAD_COND_INITIALIZER,
                             .sender = sender,
                             .users = 1 };
    rk_waiter_init(&journal->waiter, NULL);
    status = journal->path ? start(journal, sender, &opts) : rk_fail(-ENOMEM, "out of memory");
    if (status) {
        rk_journal_abandon(journal);
        return rk_fail(status, "cannot record to the journal '%.300s': %s", path, rk_last_error());
    }
    sender->tap = &journal->tap;
    *opened = journal;
    return 0;
}
