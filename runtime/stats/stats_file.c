/* The file is written with pwrite and never mapped, so neither a full folder nor somebody
 * truncating it can raise SIGBUS. */
#include "stats/stats_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"
#include "stats/section_writer.h"
#include "stats/stats_folder.h"
#include "stats/stats_layout.h"
#include "stats/window.h"

enum {
    FIRST_ROOM = 32 << 10,
    DRAFT_ATTEMPTS = 100,
    CLAIM_ATTEMPTS = 5000, /* a millisecond apart */
    CLAIM_PAUSE_NS = 1000000
};

/* How many records there are so far in each section that belongs to actors, from the links on. */
enum { ACTOR_SECTIONS = RK_SECTION_TILES - RK_SECTION_LINKS + 1 };
struct position {
    uint32_t counts[ACTOR_SECTIONS];
};

/* Where an actor's details lie. */
struct extent {
    struct position first, end;
    bool is_kept; /* for the next publication */
};

struct rk_stats_file {
    int folder;
    int fd;                          /* holds the owner's lock */
    char entry[RK_STATS_ENTRY_SIZE]; /* the file's present name */
    struct rk_stats_header header;   /* as last written */
    uint64_t sequence;
    uint64_t room;       /* for each copy */
    uint64_t end;        /* of the file; the room for both copies lies just before it */
    uint64_t given_back; /* nothing is stored between the header and here */
    struct rk_section_writer sections[RK_SECTION_KINDS]; /* of the next copy */
    bool lacks_details;                                  /* memory ran out as they were added */
    bool can_keep;          /* the sections still hold every record of the last publication */
    struct extent *extents; /* by actor */
    size_t extent_count;
    struct position next_actor; /* where the next actor's details start */
};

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

static int allocate(int fd, uint64_t from, uint64_t size)
{
    struct rlimit limit; /* going past it would raise SIGXFSZ */
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur)
        return rk_fail(-ENOSPC,
                       "no room for a stats file of %" PRIu64 " bytes under this process's limit "
                       "on file sizes; raise it with ulimit -f",
                       size);
    int code = EINTR;
    for (int attempt = 0; code == EINTR && attempt < 1000; attempt++)
        code = posix_fallocate(fd, (off_t)from, (off_t)(size - from));
    if (code == 0)
        return 0;
    errno = code;
    return means_no_room(code)
               ? fail_for_room(size)
               : rk_fail_errno("cannot grow a stats file in %s", rk_stats_folder_path());
}

/* Larger copies go after the old ones, which stay readable until they are superseded. */
static int make_room(struct rk_stats_file *file, uint64_t copy_size)
{
    if (copy_size <= file->room)
        return 0;
    if (copy_size > RK_STATS_LARGEST_COPY)
        return rk_fail(-ENOSPC, "a stats file has no room for %" PRIu64 " bytes", copy_size);
    uint64_t room = FIRST_ROOM;
    while (room < copy_size)
        room *= 2;
    int status = allocate(file->fd, file->room ? file->end : 0, file->end + 2 * room);
    if (status)
        return status;
    file->room = room;
    file->end += 2 * room;
    return 0;
}

static bool reserve_extents(struct rk_stats_file *file, size_t actors)
{
    if (actors <= file->extent_count)
        return true;
    struct extent *extents = reallocarray(file->extents, actors, sizeof *extents);
    if (!extents)
        return false;
    memset(extents + file->extent_count, 0, (actors - file->extent_count) * sizeof *extents);
    file->extents = extents;
    file->extent_count = actors;
    return true;
}

int rk_stats_file_reserve(struct rk_stats_file *file, size_t actors)
{
    /* Memory is reserved for the usual details too, so that traffic never makes it grow. */
    const size_t counts[RK_SECTION_KINDS] = { [RK_SECTION_RUNTIME] = 1,
                                              [RK_SECTION_ACTORS] = actors,
                                              [RK_SECTION_EVENTS] = RK_EVENTS_KEPT,
                                              [RK_SECTION_KERNEL] = 1,
                                              [RK_SECTION_LINKS] = 2 * actors,
                                              [RK_SECTION_HISTOGRAMS] = 2 * actors,
                                              [RK_SECTION_PIPELINES] = actors,
                                              [RK_SECTION_SPANS] = RK_SPANS_KEPT };
    uint64_t size = 0;
    for (int kind = 0; kind < RK_SECTION_KINDS; kind++) {
        if (!rk_section_reserve(&file->sections[kind], counts[kind]) ||
            !reserve_extents(file, actors))
            return rk_fail(-ENOMEM, "no memory for the statistics of %zu actors", actors);
        if (kind < RK_SECTION_KERNEL)
            size += sizeof(struct rk_section_head) + counts[kind] * rk_record_sizes[kind];
    }
    return make_room(file, size);
}

static uint64_t copy_size(const struct rk_stats_file *file)
{
    uint64_t size = 0;
    for (int kind = 0; kind < RK_SECTION_KINDS; kind++)
        size += rk_section_size(&file->sections[kind]);
    return size;
}

/* Once both copies have moved on. Where it fails, the file only takes more room than it needs. */
static void give_back_old_room(struct rk_stats_file *file)
{
    const struct rk_stats_copy *copies = file->header.copies;
    uint64_t first = sizeof file->header, in_use = file->end - 2 * file->room;
    if (file->given_back == in_use || copies[0].offset < in_use || copies[1].offset < in_use)
        return;
    if (in_use > first)
        (void)fallocate(file->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)first,
                        (off_t)(in_use - first));
    file->given_back = in_use;
}

/* After somebody has truncated the file, both copies are written whole. Where its room cannot be
 * had again, that is done each time. */
static void mend_if_truncated(struct rk_stats_file *file)
{
    struct stat status;
    if (fstat(file->fd, &status) == 0 && (uint64_t)status.st_size >= file->end)
        return;
    (void)allocate(file->fd, file->end - 2 * file->room, file->end);
    for (int kind = 0; kind < RK_SECTION_KINDS; kind++)
        memset(file->sections[kind].offsets, 0, sizeof file->sections[kind].offsets);
}

/* Brings the older copy up to date, then points the header at it. */
static bool write_copy(struct rk_stats_file *file)
{
    struct rk_stats_header header = file->header;
    uint64_t sequence = file->sequence + 1;
    int older = (int)(sequence % 2);
    struct rk_stats_copy *copy = &header.copies[older];
    copy->sequence = sequence;
    copy->offset = file->end - (2 - sequence % 2) * file->room;
    copy->size = copy_size(file);
    mend_if_truncated(file);

    uint32_t checksum = rk_stats_checksum_start(&header, copy);
    uint64_t offset = copy->offset;
    bool is_whole = true;
    /* It goes on after a failure, as each section must know where this copy has it now. */
    for (int kind = 0; kind < RK_SECTION_KINDS; kind++) {
        struct rk_section_writer *section = &file->sections[kind];
        checksum = rk_section_checksum(section, checksum);
        is_whole &= rk_section_write(section, older, file->fd, offset);
        offset += rk_section_size(section);
    }
    copy->checksum = checksum;
    if (!is_whole || !rk_stats_write_at(file->fd, &header, sizeof header, 0))
        return false;
    file->header = header;
    file->sequence = sequence;
    give_back_old_room(file);
    return true;
}

/* NULL if memory has run out, which it cannot for what is reserved. */
static void *add(struct rk_stats_file *file, enum rk_section_kind kind)
{
    struct rk_section_writer *section = &file->sections[kind];
    if (!rk_section_reserve(section, section->head.count + 1)) {
        file->lacks_details = true;
        return NULL;
    }
    return rk_section_change(section, section->head.count++);
}

static void *add_keyed(struct rk_stats_file *file, enum rk_section_kind kind, uint32_t actor,
                       uint32_t part)
{
    struct rk_record_key *key = add(file, kind);
    if (key)
        *key = (struct rk_record_key){ actor, part };
    return key;
}

void rk_stats_file_set_events(struct rk_stats_file *file, const rk_event *events, size_t count)
{
    struct rk_section_writer *section = &file->sections[RK_SECTION_EVENTS];
    for (size_t at = 0; at < count; at++)
        rk_stats_encode_event(rk_section_change(section, at), &events[at]);
    section->head.count = count;
}

void rk_stats_file_add_kernel(struct rk_stats_file *file, const rk_kernel_stats *kernel)
{
    struct rk_kernel_record *record = add(file, RK_SECTION_KERNEL);
    if (record)
        rk_stats_encode_kernel(record, kernel);
}

void rk_stats_file_add_link(struct rk_stats_file *file, const rk_link_stats *link)
{
    struct rk_link_record *record = add(file, RK_SECTION_LINKS);
    if (record)
        rk_stats_encode_link(record, link);
}

void rk_stats_file_add_histogram(struct rk_stats_file *file, uint32_t actor, rk_measure measure,
                                 const rk_histogram_stats *histogram)
{
    struct rk_histogram_record *record = add_keyed(file, RK_SECTION_HISTOGRAMS, actor, measure);
    if (record)
        rk_stats_encode_histogram(record, histogram);
}

void rk_stats_file_add_pipeline(struct rk_stats_file *file, uint32_t actor,
                                const rk_pipeline_stats *pipeline)
{
    struct rk_pipeline_record *record = add_keyed(file, RK_SECTION_PIPELINES, actor, 0);
    if (record)
        rk_stats_encode_pipeline(record, pipeline);
}

void rk_stats_file_add_tiles(struct rk_stats_file *file, uint32_t actor, rk_tile_level level,
                             const rk_tile_stats *tiles)
{
    struct rk_tile_record *record = add_keyed(file, RK_SECTION_TILES, actor, level);
    if (record)
        rk_stats_encode_tiles(record, tiles);
}

void rk_stats_file_add_span(struct rk_stats_file *file, const rk_span *span)
{
    struct rk_span_record *record = add(file, RK_SECTION_SPANS);
    if (record)
        rk_stats_encode_span(record, span);
}

static struct position position_of(const struct rk_stats_file *file)
{
    struct position position;
    for (int at = 0; at < ACTOR_SECTIONS; at++)
        position.counts[at] = (uint32_t)file->sections[RK_SECTION_LINKS + at].head.count;
    return position;
}

void rk_stats_file_end_actor(struct rk_stats_file *file, uint32_t actor)
{
    file->extents[actor] = (struct extent){ file->next_actor, position_of(file), false };
    file->next_actor = file->extents[actor].end;
}

/* Records are added in order, so those from the present position on are the last publication's. */
bool rk_stats_file_keep_actor(struct rk_stats_file *file, uint32_t actor)
{
    struct extent *extent = &file->extents[actor];
    if (!file->can_keep || memcmp(&extent->first, &file->next_actor, sizeof extent->first) != 0)
        return false;
    for (int at = 0; at < ACTOR_SECTIONS; at++)
        file->sections[RK_SECTION_LINKS + at].head.count = extent->end.counts[at];
    file->next_actor = extent->end;
    extent->is_kept = true;
    return true;
}

static void forget_details(struct rk_stats_file *file)
{
    for (int kind = RK_SECTION_KERNEL; kind < RK_SECTION_KINDS; kind++)
        file->sections[kind].head.count = 0;
    file->lacks_details = false;
    file->next_actor = position_of(file);
}

/* The room for them is reserved. */
static void set_figures(struct rk_stats_file *file, const rk_runtime_stats *runtime,
                        const rk_actor_stats *actors, size_t count)
{
    struct rk_section_writer *sections = file->sections;
    struct rk_runtime_record *record = rk_section_change(&sections[RK_SECTION_RUNTIME], 0);
    rk_stats_encode_runtime(record, runtime);
    sections[RK_SECTION_RUNTIME].head.count = 1;
    for (size_t at = 0; at < count; at++) {
        if (file->extents[at].is_kept)
            record->idle_actors++;
        else
            rk_stats_encode_actor(rk_section_change(&sections[RK_SECTION_ACTORS], at), &actors[at]);
        file->extents[at].is_kept = false;
    }
    sections[RK_SECTION_ACTORS].head.count = count;
}

static void do_without_details(struct rk_stats_file *file)
{
    struct rk_runtime_record *runtime = rk_section_change(&file->sections[RK_SECTION_RUNTIME], 0);
    size_t used = strlen(runtime->notes);
    snprintf(runtime->notes + used, sizeof runtime->notes - used,
             "%sthe stats file has no room for links, histograms and profiles (free or "
             "enlarge its folder, or choose another RK_STATS_DIR)",
             used ? "; " : "");
    forget_details(file);
}

/* After a failure the previous figures stand, and readers see their age. */
void rk_stats_file_publish(struct rk_stats_file *file, const rk_runtime_stats *runtime,
                           const rk_actor_stats *actors)
{
    bool has_room = file->fd >= 0 && rk_stats_file_reserve(file, runtime->actors) == 0;
    file->can_keep = has_room && !file->lacks_details;
    if (has_room) {
        set_figures(file, runtime, actors, runtime->actors);
        if (file->lacks_details || make_room(file, copy_size(file)) != 0)
            do_without_details(file);
        write_copy(file);
    }
    forget_details(file);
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
        return fail_for_room(sizeof file->header + 2 * (size_t)FIRST_ROOM);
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
    set_figures(file, runtime, NULL, 0);
    if (!write_copy(file))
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
                    .header_size = sizeof(struct rk_stats_header) },
        .end = sizeof(struct rk_stats_header),
    };
    for (uint32_t kind = 0; kind < RK_SECTION_KINDS; kind++)
        made->sections[kind].head = (struct rk_section_head){ kind, rk_record_sizes[kind], 0 };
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
    for (int kind = 0; kind < RK_SECTION_KINDS; kind++)
        rk_section_free(&file->sections[kind]);
    free(file->extents);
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
