/* Opening, syncing and closing a journal. */
#include "journal/journal.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/disk.h"
#include "base/pages.h"
#include "base/thread.h"
#include "journal/scan.h"

#define USUAL_SYNC_NS (100 * RK_MS)

enum { USUAL_BUFFER_BYTES = 4 << 20 };

void rk_journal_free(rk_journal *journal)
{
    if (journal->fd >= 0)
        (void)close(journal->fd); /* fdatasync() has told of any error */
    rk_pages_unmap(journal->buffer, 2 * journal->capacity);
    free(journal->path);
    free(journal);
}

static int read_to_end(struct rk_scan *scan, const rk_sender *sender)
{
    const struct rk_value_type *type = rk_type_sent_by(sender);
    struct rk_entry entry;
    int status = rk_scan_check_type(scan, type->name, type->size);
    while (!status && (status = rk_scan_next(scan, &entry)) > 0)
        status = rk_graph_way_out(sender->handle.actor, 0);
    if (!status && scan->number > rk_next_entry(sender))
        return rk_fail(-EEXIST,
                       "it has come to entry %llu and the sender only to %llu; replay it first, "
                       "or record to another file",
                       (unsigned long long)scan->number, (unsigned long long)rk_next_entry(sender));
    return status;
}

/* Leaves the file with a whole header and whole records, all on the disk. */
static int mend(rk_journal *journal, const struct rk_scan *scan, const rk_sender *sender)
{
    const struct rk_value_type *type = rk_type_sent_by(sender);
    uint8_t header[RK_JOURNAL_HEADER_BYTES];
    rk_journal_make_header(header, type->name, type->size);
    journal->first_offset = RK_MAX(scan->offset, sizeof header);
    if (scan->torn_bytes)
        rk_graph_log(sender->handle.actor->runtime, RK_LOG_WARNING,
                     "the journal '%.300s' ends in a torn record of %llu bytes at offset %llu, "
                     "which is now cut off",
                     journal->path, (unsigned long long)scan->torn_bytes,
                     (unsigned long long)scan->offset);
    if ((scan->torn_bytes && ftruncate(journal->fd, (off_t)scan->offset)) ||
        (!scan->offset && rk_disk_write(journal->fd, header, sizeof header, 0)) ||
        fsync(journal->fd) || rk_disk_sync_folder(journal->path))
        return rk_fail_errno("it cannot be written");
    return 0;
}

static int open_file(rk_journal *journal, const rk_sender *sender)
{
    struct rk_scan scan;
    journal->fd = open(journal->path, O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0600);
    if (journal->fd < 0)
        return errno == ENOENT ? rk_fail(-ENOENT, "there is no such folder")
                               : rk_fail_errno("it cannot be opened");
    if (flock(journal->fd, LOCK_EX | LOCK_NB))
        return errno == EWOULDBLOCK ? rk_fail(-EBUSY, "another sender is recording to it")
                                    : rk_fail_errno("it cannot be locked");
    int status = rk_scan_begin(&scan, journal->fd);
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

static int start(rk_journal *journal, rk_sender *sender, const rk_journal_opts *opts)
{
    int status = make_buffer(journal, sender, opts->buffer_size);
    if (!status)
        status = open_file(journal, sender);
    if (status)
        return status;
    journal->opened_at = rk_now_ns();
    rk_journal_add(journal, &(struct rk_entry){ RK_ENTRY_START, .key = rk_next_entry(sender) },
                   journal->opened_at);
    return rk_thread_start(&journal->thread, "rk-journal", NULL, rk_journal_main, journal);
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
        status = rk_sender_check(sender);
    if (!status && sender->journal)
        status = rk_fail(-EBUSY, "the sender has a journal already; close that first");
    if (status)
        return status;
    rk_journal *journal = rk_alloc_lines(sizeof *journal);
    if (!journal)
        return -ENOMEM;
    *journal = (rk_journal){ .generation = sender->handle.generation,
                             .path = strdup(path),
                             .fd = -1,
                             .sync_ns = opts.sync_ns ? opts.sync_ns : USUAL_SYNC_NS,
                             .deadline_ns = sender->handle.actor->runtime->setup.opts.deadline_ns,
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .changed = PTHREAD_COND_INITIALIZER,
                             .sender = sender };
    rk_waiter_init(&journal->waiter, NULL);
    status = journal->path ? start(journal, sender, &opts) : rk_fail(-ENOMEM, "out of memory");
    if (status) {
        rk_journal_free(journal);
        return rk_fail(status, "cannot record to the journal '%.300s': %s", path, rk_last_error());
    }
    *opened = sender->journal = journal;
    return 0;
}

static int refuse_to_wait_longer(const rk_journal *journal, int64_t timeout_ns)
{
    return rk_fail(timeout_ns > 0 ? -ETIMEDOUT : -EAGAIN,
                   "the journal '%.300s' is not on the disk yet", journal->path);
}

int rk_journal_sync(rk_journal *journal, int64_t timeout_ns)
{
    int status =
        journal ? rk_check_process(journal->generation) : rk_fail(-EINVAL, "the journal is NULL");
    if (status)
        return status;
    int64_t deadline = rk_deadline(timeout_ns);
    uint64_t filled = rk_load_acquire(&journal->filled); /* pairs with rk_journal_add() */
    pthread_mutex_lock(&journal->lock);
    journal->to_sync = RK_MAX(journal->to_sync, filled);
    rk_waiter_wake(&journal->waiter);
    while (journal->synced < filled && !journal->finished &&
           rk_cond_wait(&journal->changed, &journal->lock, deadline))
        ;
    bool synced = journal->synced >= filled;
    pthread_mutex_unlock(&journal->lock);
    status = rk_journal_check(journal);
    return status || synced ? status : refuse_to_wait_longer(journal, timeout_ns);
}

void rk_journal_detach(rk_journal *journal)
{
    pthread_mutex_lock(&journal->lock);
    if (journal->sender)
        journal->sender->journal = NULL;
    journal->sender = NULL;
    pthread_mutex_unlock(&journal->lock);
}

/* A thread that is stuck in the file system is left to free the journal. */
int rk_journal_close(rk_journal *journal)
{
    int status = journal ? rk_check_process(journal->generation) : 0;
    if (status || !journal)
        return status;
    int64_t deadline = rk_deadline(journal->deadline_ns);
    rk_journal_detach(journal);
    pthread_mutex_lock(&journal->lock);
    journal->closing = true;
    rk_waiter_wake(&journal->waiter);
    while (!journal->finished && rk_cond_wait(&journal->changed, &journal->lock, deadline))
        ;
    bool abandoned = journal->abandoned = !journal->finished;
    if (abandoned) {
        status = refuse_to_wait_longer(journal, journal->deadline_ns);
        pthread_detach(journal->thread);
    }
    pthread_mutex_unlock(&journal->lock);
    if (abandoned)
        return status;
    pthread_join(journal->thread, NULL);
    status = rk_journal_check(journal);
    rk_journal_free(journal);
    return status;
}
