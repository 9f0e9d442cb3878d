#include "io/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/checksum.h"
#include "base/disk.h"
#include "io/stream.h"

/* The flags of a saved position that do not hold once the stream goes on from it. */
enum {
    OF_ONE_MOMENT =
        RK_FILE_HAS_CHECKSUM | RK_FILE_IS_COMPLETE | RK_FILE_HAS_HEAD | RK_FILE_HAS_NEWEST
};

/* A forked child that kept the descriptor would hold the lock after its parent had died. */
static void close_descriptor(void *context)
{
    struct rk_stream_file *file = context;
    if (file->fd >= 0)
        (void)close(file->fd); /* it was only read */
    file->fd = -1;
}

/* A file that may only be written goes without a checksum. */
static int open_own(struct rk_stream_file *file, const char *path, bool writes)
{
    file->fork_hook = (struct rk_fork_hook){ .in_child = close_descriptor, .context = file };
    int status = rk_fork_hook_add(&file->fork_hook, NULL);
    if (status)
        return status;
    rk_fork_hold_off();
    file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file->fd < 0 && errno == EACCES && writes)
        file->fd = open(path, O_WRONLY | O_CLOEXEC | O_NONBLOCK);
    int code = errno;
    rk_fork_allow();
    errno = code;
    /* A descriptor may come from a user with more rights, or into a sandbox without /proc. */
    return file->fd >= 0 || code == EACCES || code == ENOENT
               ? 0
               : rk_fail_errno("cannot open %.300s", path);
}

static int remember_path(struct rk_stream_file *file, const char *path)
{
    char *folder = *path == '/' ? NULL : getcwd(NULL, 0);
    bool made = (*path == '/' || folder) &&
                asprintf(&file->synced_path, "%s/%s", folder ? folder : "", path) >= 0;
    free(folder);
    if (made)
        return 0;
    file->synced_path = NULL;
    return rk_fail_errno("cannot find the folder of %.300s", path);
}

static int size_of(int fd, uint64_t *size)
{
    struct stat about;
    if (fstat(fd, &about))
        return rk_fail_errno("cannot examine it");
    *size = S_ISREG(about.st_mode) ? (uint64_t)about.st_size : INT64_MAX;
    return 0;
}

static bool appends(const struct rk_endpoint *endpoint)
{
    return endpoint->writes && (fcntl(endpoint->fd, F_GETFL) & O_APPEND);
}

static bool is_emptied(const struct rk_endpoint *endpoint)
{
    return endpoint->writes && endpoint->is_regular && !endpoint->is_given && !endpoint->appends;
}

static void set_position(struct rk_stream_file *file, struct rk_file_position position)
{
    rk_file_begin_step(file);
    rk_store_release(&file->flags, position.flags); /* pairs with rk_file_read_position() */
    rk_file_end_step(file, position.offset - file->offset);
}

/* Where the stream would begin if there were no snapshot. */
static int find_beginning(const struct rk_endpoint *endpoint, struct rk_file_position *position)
{
    uint64_t size = 0;
    off_t offset = lseek(endpoint->fd, 0, SEEK_CUR);
    int status = offset < 0 ? rk_fail_errno("cannot seek in it") : size_of(endpoint->fd, &size);
    if (status)
        return status;
    size = is_emptied(endpoint) ? 0 : size;
    position->offset = appends(endpoint) && endpoint->is_regular ? size : (uint64_t)offset;
    position->flags =
        RK_FILE_HAS_OFFSET | (endpoint->writes && position->offset >= size ? RK_FILE_GROWS : 0);
    return 0;
}

/* Takes the lock if it is free. The program may hold it already, through the descriptor that it
 * gave. Some file systems have no locks, and are no worse for that. */
static bool is_locked_by_another(const struct rk_stream *stream)
{
    return stream->file.fd >= 0 && flock(stream->file.fd, LOCK_EX | LOCK_NB) &&
           errno == EWOULDBLOCK &&
           (!stream->endpoint.is_given || flock(stream->endpoint.fd, LOCK_EX | LOCK_NB));
}

int rk_file_open(struct rk_stream *stream, const struct rk_address *address)
{
    const struct rk_endpoint *endpoint = &stream->endpoint;
    struct rk_stream_file *file = &stream->file;
    struct rk_file_position beginning;
    if (!endpoint->is_on_disk)
        return 0;
    const struct rk_disk_alias alias = rk_disk_alias_of(endpoint->fd);
    const char *path = endpoint->is_given ? alias.path : address->name;
    file->is_read = !endpoint->writes;
    int status = open_own(file, path, endpoint->writes);
    if (status)
        return status;
    if (endpoint->writes && endpoint->is_regular && is_locked_by_another(stream))
        return rk_fail(-EBUSY, "another sink, journal or program is writing %s, and has locked it",
                       stream->name);
    if ((stream->flags & RK_SINK_SYNC) && endpoint->is_regular)
        status = remember_path(file, path);
    if (!status)
        status = find_beginning(endpoint, &beginning);
    if (!status)
        set_position(file, beginning);
    return status;
}

void rk_file_unlock(const struct rk_stream_file *file)
{
    if (file->fd >= 0)
        (void)flock(file->fd, LOCK_UN); /* if this fails, closing releases it */
}

void rk_file_close(struct rk_stream_file *file)
{
    rk_file_unlock(file);
    rk_fork_hook_remove(&file->fork_hook);
    close_descriptor(file);
    free(file->synced_path);
}

/* A descriptor's file may have no name any more, and then no folder. */
int rk_file_sync(const struct rk_stream *stream)
{
    const struct rk_endpoint *endpoint = &stream->endpoint;
    if (!(stream->flags & RK_SINK_SYNC) || !endpoint->is_on_disk)
        return 0;
    if (fdatasync(endpoint->fd))
        return rk_fail_errno("cannot sync");
    if (stream->file.synced_path && rk_disk_sync_folder(stream->file.synced_path) &&
        !(endpoint->is_given && errno == ENOENT))
        return rk_fail_errno("cannot sync its folder");
    return 0;
}

/* Something else may write to a file that the sink shares, as standard error does after 2>&1. */
int rk_file_advance_of_sink(const struct rk_stream *stream, uint64_t *bytes)
{
    const struct rk_endpoint *endpoint = &stream->endpoint;
    if (!endpoint->is_on_disk || is_emptied(endpoint) || !*bytes)
        return 0;
    off_t offset = lseek(endpoint->fd, 0, SEEK_CUR);
    *bytes = (uint64_t)offset - stream->file.offset;
    return offset < 0 ? rk_fail_errno("cannot seek in it") : 0;
}

static bool find_identity(int fd, uint32_t *checksum)
{
    struct statx about;
    uint8_t bytes[20];
    if (statx(fd, "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &about))
        return false;
    bool has_birth = about.stx_mask & STATX_BTIME;
    rk_encode(bytes, about.stx_ino, 8);
    rk_encode(bytes + 8, has_birth ? (uint64_t)about.stx_btime.tv_sec : 0, 8);
    rk_encode(bytes + 16, has_birth ? about.stx_btime.tv_nsec : 0, 4);
    *checksum = rk_checksum(0, bytes, sizeof bytes);
    return true;
}

static bool find_checksum(const struct rk_stream_file *file, uint64_t offset, uint32_t *checksum)
{
    if (!offset)
        return file->fd >= 0 && find_identity(file->fd, checksum);
    char bytes[2 * RK_FILE_CHECKED_BYTES];
    size_t each = RK_MIN(offset, RK_FILE_CHECKED_BYTES);
    if (file->fd < 0 || rk_disk_read(file->fd, bytes, each, 0) ||
        rk_disk_read(file->fd, bytes + each, each, offset - each))
        return false;
    *checksum = rk_checksum(0, bytes, 2 * each);
    return true;
}

static bool find_head_checksum(const struct rk_stream_file *file, uint32_t size, uint32_t *checksum)
{
    char bytes[RK_FILE_CHECKED_BYTES];
    if (size > sizeof bytes || rk_disk_read(file->fd, bytes, size, 0))
        return false;
    *checksum = rk_checksum(0, bytes, size);
    return true;
}

static void add_head(const struct rk_stream_file *file, struct rk_file_position *position)
{
    uint64_t size = position->offset;
    if (!(position->flags & RK_FILE_IS_COMPLETE) &&
        (size >= RK_FILE_CHECKED_BYTES || size_of(file->fd, &size)))
        return;
    position->head_size = (uint32_t)RK_MIN(size, RK_FILE_CHECKED_BYTES);
    if (find_head_checksum(file, position->head_size, &position->head_checksum))
        position->flags |= RK_FILE_HAS_HEAD;
}

static bool has_other_head(const struct rk_stream_file *file, struct rk_file_position saved)
{
    uint32_t head;
    return (saved.flags & RK_FILE_HAS_HEAD) && file->fd >= 0 &&
           (find_head_checksum(file, saved.head_size, &head) ? head != saved.head_checksum
                                                             : errno == ENODATA);
}

uint32_t rk_file_read_position(const struct rk_stream_file *file, struct rk_file_position *position)
{
    /* These pair with the releases in rk_file_end_step() and set_position(). */
    uint32_t steps = rk_load_acquire(&file->steps);
    *position = (struct rk_file_position){ .flags = rk_load_acquire(&file->flags),
                                           .offset = rk_load_acquire(&file->offset) };
    if (!(position->flags & RK_FILE_HAS_OFFSET))
        position->offset = 0;
    if (file->has_newest) {
        position->flags |= RK_FILE_HAS_NEWEST;
        position->newest = rk_load_acquire(&file->newest); /* pairs with rk_file_set_newest() */
    }
    return steps;
}

int rk_file_confirm_position(const struct rk_stream_file *file, uint32_t steps,
                             struct rk_file_position *position)
{
    if (!(position->flags & (RK_FILE_HAS_OFFSET | RK_FILE_HAS_NEWEST)))
        return 0;
    if (steps % 2 || steps != rk_load_relaxed(&file->steps)) /* after the acquires of the cut */
        return -EAGAIN;
    if (!(position->flags & RK_FILE_HAS_OFFSET))
        return 0;
    if (find_checksum(file, position->offset, &position->checksum))
        position->flags |= RK_FILE_HAS_CHECKSUM;
    if (file->is_read && file->fd >= 0)
        add_head(file, position);
    return 0;
}

static int skip_prefixed(const struct rk_stream *stream, uint64_t messages, uint64_t *offset)
{
    char prefix[sizeof(uint64_t)];
    for (*offset = 0; messages; messages--) {
        if (rk_disk_read(stream->file.fd, prefix, stream->framer.prefix_size, *offset))
            return rk_fail(-ESTALE, "it has fewer records than the snapshot covers");
        uint64_t length = rk_framer_prefixed_length(&stream->framer, prefix);
        if (length > stream->framer.stride)
            return rk_fail(-ESTALE, "it has a length prefix past the port's type");
        *offset += stream->framer.prefix_size + length;
    }
    return 0;
}

/* For a snapshot without an offset. */
static int work_out_position(const struct rk_stream *stream, uint64_t messages,
                             struct rk_file_position *position)
{
    const struct rk_framer *framer = &stream->framer;
    if (messages && !(position->flags & RK_FILE_IS_UNKNOWN))
        return rk_fail(-ESTALE, "it was no file then, so open it by a descriptor and seek");
    *position = (struct rk_file_position){ .flags = RK_FILE_HAS_OFFSET |
                                                    (stream->endpoint.writes ? RK_FILE_GROWS : 0) };
    if (framer->kind == RK_FRAME_PREFIXED)
        return skip_prefixed(stream, messages, &position->offset);
    if (framer->kind != RK_FRAME_FIXED && messages)
        return rk_fail(-ESTALE, "the snapshot does not say how many bytes its messages took; "
                                "open it by a descriptor, and seek to where they end");
    if (__builtin_mul_overflow(messages, framer->record_size, &position->offset))
        position->offset = UINT64_MAX;
    return 0;
}

/* A source has taken a last line without its end. If that end has come since, it is skipped. */
static int finish_line(const struct rk_stream *source, uint64_t size, uint64_t *offset)
{
    char around[3] = { 0 }; /* the last byte before the offset, and two more */
    if (!*offset || *offset == size || source->file.fd < 0)
        return 0;
    if (rk_disk_read(source->file.fd, around, RK_MIN(size - *offset + 1, sizeof around),
                     *offset - 1))
        return rk_fail_errno("cannot read it");
    if (around[0] == '\n')
        return 0;
    const bool has_return = around[1] == '\r';
    if (around[1 + has_return] != '\n')
        return rk_fail(-ESTALE, "its last line had no end when it was read, and has grown since");
    *offset += 1 + has_return;
    return 0;
}

/* Works out `position` if need be, and checks the file against it. */
static int fit(const struct rk_stream *stream, uint64_t messages, struct rk_file_position *position)
{
    uint64_t size = 0;
    uint32_t checksum;
    int status =
        position->flags & RK_FILE_HAS_OFFSET ? 0 : work_out_position(stream, messages, position);
    if (!status)
        status = size_of(stream->endpoint.fd, &size);
    if (status)
        return status;
    if (size < position->offset)
        return rk_fail(-ESTALE, "it has %" PRIu64 " bytes, and the snapshot covers %" PRIu64, size,
                       position->offset);
    /* At offset 0, another file does no harm unless it has bytes that the sink was to keep. */
    bool matters =
        position->offset || (size && stream->endpoint.writes && !is_emptied(&stream->endpoint));
    if (matters && (position->flags & RK_FILE_HAS_CHECKSUM) &&
        find_checksum(&stream->file, position->offset, &checksum) && checksum != position->checksum)
        return rk_fail(-ESTALE, "it is not the file that the snapshot knows, or has been changed");
    return stream->framer.kind == RK_FRAME_LINES && !stream->endpoint.writes
               ? finish_line(stream, size, &position->offset)
               : 0;
}

/* Without an offset, only the program knows what else a descriptor's or an appending sink's file
 * holds. It has until the start to seek or truncate. */
static bool is_left_to_program(const struct rk_endpoint *endpoint, struct rk_file_position saved)
{
    return !(saved.flags & RK_FILE_HAS_OFFSET) && (endpoint->is_given || endpoint->appends);
}

static bool resumes(const struct rk_stream *stream)
{
    return stream->endpoint.is_on_disk && !(stream->flags & RK_STREAM_NO_RESUME);
}

int rk_file_check_restore(const struct rk_stream *stream, struct rk_file_position saved,
                          uint64_t messages)
{
    const rk_runtime *runtime = stream->actor->runtime;
    /* The bytes before a small offset say little of the file, and the last run may have got far
     * past its snapshot. Another file would have what that run wrote cut off, and never made again.
     */
    if (runtime->needs_same_input && resumes(stream) && has_other_head(&stream->file, saved))
        return rk_fail(-ESTALE,
                       "source %s does not start like the file that the last run left unfinished; "
                       "give it that one, or make the file %.100s/" RK_NEW_INPUT_FILE
                       " to go on with this",
                       stream->name, runtime->setup.opts.snapshot_dir);
    bool checks = resumes(stream) && !is_left_to_program(&stream->endpoint, saved);
    int status = checks ? fit(stream, messages, &saved) : 0;
    const char *remedy =
        status != -ESTALE ? ""
        : runtime->setup.opts.snapshot_dir
            ? "; give it the file of the last run, or remove the snapshot folder to start afresh"
            : "; if it is meant to be another file, set RK_STREAM_NO_RESUME";
    return status ? rk_fail(status, "%s %s cannot go on from the snapshot: %s%s", stream->ops->kind,
                            stream->name, rk_last_error(), remedy)
                  : 0;
}

bool rk_file_is_next(const struct rk_stream *stream, struct rk_file_position saved)
{
    uint64_t size = 0;
    if (!resumes(stream) || !(saved.flags & RK_FILE_IS_COMPLETE))
        return false;
    return stream->endpoint.writes ? !size_of(stream->endpoint.fd, &size) && !size
                                   : has_other_head(&stream->file, saved);
}

bool rk_file_has_more(const struct rk_stream *source, struct rk_file_position saved)
{
    uint64_t size = 0;
    return !resumes(source) || rk_file_is_next(source, saved) ||
           (!size_of(source->endpoint.fd, &size) && size > saved.offset);
}

void rk_file_complete(struct rk_stream_file *file)
{
    if (file->flags & RK_FILE_HAS_OFFSET)
        set_position(file, (struct rk_file_position){ .flags = file->flags | RK_FILE_IS_COMPLETE,
                                                      .offset = file->offset });
}

/* Only now is a file cut, so that a program that fails before it starts leaves it as it was. */
int rk_file_start(struct rk_stream *stream)
{
    const struct rk_endpoint *endpoint = &stream->endpoint;
    struct rk_stream_file *file = &stream->file;
    struct rk_file_position position = { 0 };
    int status = endpoint->is_on_disk ? find_beginning(endpoint, &position) : 0;
    if (status || !endpoint->is_on_disk)
        return status;
    /* A source that is still at the start of its file would send everything again. */
    bool goes_on =
        file->is_restored && resumes(stream) &&
        (!is_left_to_program(endpoint, file->saved) || (!endpoint->writes && !position.offset));
    if (goes_on) {
        position = file->saved;
        status = fit(stream, file->saved_messages, &position);
    }
    bool cuts = endpoint->writes && endpoint->is_regular &&
                (goes_on ? position.flags & RK_FILE_GROWS : is_emptied(endpoint));
    if (!status && cuts && ftruncate(endpoint->fd, (off_t)position.offset))
        status = rk_fail_errno("cannot cut it to %" PRIu64 " bytes", position.offset);
    if (!status && goes_on && lseek(endpoint->fd, (off_t)position.offset, SEEK_SET) < 0)
        status = rk_fail_errno("cannot seek in it");
    position.flags &= ~(uint32_t)OF_ONE_MOMENT;
    if (!status)
        set_position(file, position);
    return status;
}

void rk_file_restore(struct rk_stream *stream, struct rk_file_position saved, uint64_t messages)
{
    struct rk_stream_file *file = &stream->file;
    file->is_restored = true;
    file->saved = saved;
    file->saved_messages = messages;
    saved.flags &= ~(uint32_t)OF_ONE_MOMENT;
    if (resumes(stream)) /* for a snapshot that is taken before the start */
        set_position(file, saved);
}
