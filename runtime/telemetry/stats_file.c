/* The file is written with pwrite and never mapped, so neither a full folder nor somebody
 * truncating it can raise SIGBUS. */
#include "telemetry/stats_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"
#include "telemetry/stats_folder.h"
#include "telemetry/stats_layout.h"

enum {
    FIRST_CAPACITY = 8, /* actors */
    DRAFT_ATTEMPTS = 100,
    CLAIM_ATTEMPTS = 5000, /* a millisecond apart */
    CLAIM_PAUSE_NS = 1000000
};

struct records {
    struct rk_runtime_record runtime;
    struct rk_actor_record actors[]; /* and after them, the events */
};

struct rk_stats_file {
    int folder;
    int fd;                          /* holds the owner's lock */
    char entry[RK_STATS_ENTRY_SIZE]; /* the file's present name */
    struct rk_stats_header header;   /* as last written */
    uint64_t sequence;
    size_t capacity;         /* actors that a copy has room for */
    uint64_t end;            /* of the file; the room for both copies lies just before it */
    struct records *records; /* where a copy is put together */
    struct rk_event_record events[RK_EVENTS_KEPT];
    size_t event_count;
};

static size_t copy_size(size_t actors, size_t events)
{
    return sizeof(struct records) + actors * sizeof(struct rk_actor_record) +
           events * sizeof(struct rk_event_record);
}

static size_t copy_room(size_t actors)
{
    return copy_size(actors, RK_EVENTS_KEPT);
}

static int fail_for_room(uint64_t size)
{
    return rk_fail(-ENOSPC,
                   "no room in shared memory for a stats file of %" PRIu64 " bytes; free some in "
                   "%s, or set RK_STATS_DIR to another folder",
                   size, rk_stats_folder_path());
}

static bool means_no_room(int code)
{
    return code == ENOSPC || code == EDQUOT || code == EFBIG;
}

static int allocate(int fd, uint64_t size)
{
    struct rlimit limit; /* going past it would raise SIGXFSZ */
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur)
        return rk_fail(-ENOSPC,
                       "no room for a stats file of %" PRIu64 " bytes under this process's limit "
                       "on file sizes; raise it with ulimit -f",
                       size);
    int code = EINTR;
    for (int attempt = 0; code == EINTR && attempt < 1000; attempt++)
        code = posix_fallocate(fd, 0, (off_t)size);
    if (code == 0)
        return 0;
    errno = code;
    return means_no_room(code)
               ? fail_for_room(size)
               : rk_fail_errno("cannot grow a stats file in %s", rk_stats_folder_path());
}

/* Larger copies go after the old ones, which stay readable until they are superseded. */
int rk_stats_file_reserve(struct rk_stats_file *file, size_t actors)
{
    if (file->records && actors <= file->capacity)
        return 0;
    if (actors > RK_STATS_LARGEST_COPY / 2 / sizeof(struct rk_actor_record))
        return rk_fail(-ENOSPC, "a stats file has no room for %zu actors", actors);
    size_t capacity = FIRST_CAPACITY;
    while (capacity < actors)
        capacity *= 2;

    struct records *records = realloc(file->records, copy_room(capacity));
    if (!records)
        return rk_fail(-ENOMEM, "no memory for the statistics of %zu actors", actors);
    file->records = records;
    uint64_t end = file->end + 2 * copy_room(capacity);
    int status = allocate(file->fd, end);
    if (status)
        return status;
    file->capacity = capacity;
    file->end = end;
    return 0;
}

static bool write_at(int fd, const void *bytes, size_t size, uint64_t offset)
{
    errno = ENOSPC; /* what a short write means */
    return TEMP_FAILURE_RETRY(pwrite(fd, bytes, size, (off_t)offset)) == (ssize_t)size;
}

/* Overwrites the older copy, then points the header at it. The whole header is written each time,
 * which also mends a file that somebody has truncated. */
static bool write_copy(struct rk_stats_file *file, const rk_runtime_stats *runtime,
                       const rk_actor_stats *actors, size_t count)
{
    rk_stats_encode_runtime(&file->records->runtime, runtime);
    for (size_t at = 0; at < count; at++)
        rk_stats_encode_actor(&file->records->actors[at], &actors[at]);
    memcpy(file->records->actors + count, file->events, file->event_count * sizeof *file->events);
    size_t size = copy_size(count, file->event_count);

    struct rk_stats_header header = file->header;
    uint64_t sequence = file->sequence + 1;
    struct rk_stats_copy *copy = &header.copies[sequence % 2];
    copy->sequence = sequence;
    copy->offset = file->end - (2 - sequence % 2) * copy_room(file->capacity);
    copy->actors = count;
    copy->events = file->event_count;
    copy->checksum = rk_stats_checksum(&header, copy, file->records, size);
    if (!write_at(file->fd, file->records, size, copy->offset) ||
        !write_at(file->fd, &header, sizeof header, 0))
        return false;
    file->header = header;
    file->sequence = sequence;
    return true;
}

void rk_stats_file_set_events(struct rk_stats_file *file, const rk_event *events, size_t count)
{
    for (size_t at = 0; at < count; at++)
        rk_stats_encode_event(&file->events[at], &events[at]);
    file->event_count = count;
}

void rk_stats_file_publish(struct rk_stats_file *file, const rk_runtime_stats *runtime,
                           const rk_actor_stats *actors)
{
    if (file->fd < 0 || !file->records)
        return;
    size_t count = runtime->actors;
    if (rk_stats_file_reserve(file, count) != 0)
        count = file->capacity;
    /* After a failure the previous figures stand, and readers see their age. */
    write_copy(file, runtime, actors, count);
}

static int open_draft(struct rk_stats_file *file)
{
    for (int attempt = 0; file->fd < 0 && attempt < DRAFT_ATTEMPTS; attempt++) {
        struct timespec now = { 0 };
        clock_gettime(CLOCK_REALTIME, &now);
        char name[RK_NAME_SIZE];
        snprintf(name, sizeof name, "%d-%ld-%d", (int)getpid(), now.tv_nsec, attempt);
        rk_stats_entry(file->entry, RK_STATS_DRAFT, name);
        file->fd = openat(file->folder, file->entry, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (file->fd < 0 && errno != EEXIST)
            break;
    }
    if (file->fd < 0 && means_no_room(errno))
        return fail_for_room(sizeof file->header + 2 * copy_room(FIRST_CAPACITY));
    if (file->fd < 0 || fchmod(file->fd, 0600) != 0) /* whatever the umask */
        return rk_fail_errno("cannot create a stats file in %s (RK_STATS_DIR chooses the folder)",
                             rk_stats_folder_path());
    return rk_stats_try_lock(file->fd, RK_STATS_OWNER_LOCK);
}

/* Puts the draft in place of the file behind `old`. -EAGAIN: somebody else is doing so. */
static int inherit(const struct rk_stats_file *file, const char *entry, int old, const char *name)
{
    int lives = rk_stats_owner_lives(old);
    if (lives < 0)
        return lives;
    if (lives)
        return rk_fail(-EEXIST,
                       "the name '%s' is in use by a live runtime; close that one, or choose "
                       "another name",
                       name);
    int status = rk_stats_try_lock(old, RK_STATS_HEIR_LOCK);
    if (status)
        return status;
    if (!rk_stats_entry_is(file->folder, entry, old))
        return -EAGAIN;
    if (renameat(file->folder, file->entry, file->folder, entry) != 0)
        return rk_fail_errno("cannot replace %s/%s", rk_stats_folder_path(), entry);
    return 0;
}

static int try_claim(const struct rk_stats_file *file, const char *entry, const char *name)
{
    /* A link never replaces anything, so of several racing for a free name one wins. */
    if (linkat(file->folder, file->entry, file->folder, entry, 0) == 0) {
        unlinkat(file->folder, file->entry, 0); /* else it is tidied away after our death */
        return 0;
    }
    if (means_no_room(errno))
        return fail_for_room(file->end);
    if (errno != EEXIST)
        return rk_fail_errno("cannot create %s/%s", rk_stats_folder_path(), entry);

    int old = rk_stats_entry_open(file->folder, entry, O_RDWR);
    if (old < 0)
        return old == -ENOENT ? -EAGAIN : old;
    int status = inherit(file, entry, old, name);
    close(old);
    return status;
}

static int claim(struct rk_stats_file *file, const char *name)
{
    char entry[RK_STATS_ENTRY_SIZE];
    rk_stats_entry(entry, RK_STATS_PUBLISHED, name);
    for (int attempt = 0; attempt < CLAIM_ATTEMPTS; attempt++) {
        int status = try_claim(file, entry, name);
        if (status == 0)
            rk_stats_entry(file->entry, RK_STATS_PUBLISHED, name);
        if (status != -EAGAIN)
            return status;
        nanosleep(&(struct timespec){ .tv_nsec = CLAIM_PAUSE_NS }, NULL);
    }
    return rk_fail(-EEXIST,
                   "another process began to take the name '%s' and has not finished; end that "
                   "process, or choose another name",
                   name);
}

static int build(struct rk_stats_file *file, const rk_runtime_stats *runtime)
{
    file->folder = rk_stats_folder_open();
    if (file->folder < 0)
        return file->folder;
    rk_stats_folder_tidy(file->folder);
    int status = open_draft(file);
    if (status == 0)
        status = rk_stats_file_reserve(file, 0);
    if (status)
        return status;
    if (!write_copy(file, runtime, NULL, 0))
        return rk_fail_errno("cannot write a stats file in %s", rk_stats_folder_path());
    return claim(file, runtime->name);
}

int rk_stats_file_create(const rk_runtime_stats *runtime, struct rk_stats_file **file)
{
    *file = NULL;
    int status = rk_check_name(runtime->name, "runtime");
    if (status)
        return status;
    struct rk_stats_file *made = malloc(sizeof *made);
    if (!made)
        return rk_fail(-ENOMEM, "no memory for a stats file");
    *made = (struct rk_stats_file){
        .folder = -1,
        .fd = -1,
        .header = { .magic = RK_STATS_MAGIC,
                    .version = RK_STATS_VERSION,
                    .header_size = sizeof(struct rk_stats_header),
                    .runtime_size = sizeof(struct rk_runtime_record),
                    .actor_size = sizeof(struct rk_actor_record),
                    .event_size = sizeof(struct rk_event_record) },
        .end = sizeof(struct rk_stats_header),
    };
    status = build(made, runtime);
    if (status)
        rk_stats_file_remove(made);
    else
        *file = made;
    return status;
}

void rk_stats_file_remove(struct rk_stats_file *file)
{
    if (!file)
        return;
    /* If somebody removed our file, its name may be another runtime's by now. */
    if (file->fd >= 0 && rk_stats_entry_is(file->folder, file->entry, file->fd))
        unlinkat(file->folder, file->entry, 0);
    rk_stats_file_disown(file);
    free(file->records);
    free(file);
}

void rk_stats_file_disown(struct rk_stats_file *file)
{
    if (!file)
        return;
    /* Closing leaves the lock with whoever else has the descriptor; unlocking would not. */
    if (file->fd >= 0)
        close(file->fd);
    if (file->folder >= 0)
        close(file->folder);
    file->fd = file->folder = -1;
}
