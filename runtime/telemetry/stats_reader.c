/* Reading stats files. Nothing in one is trusted before it is checked. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "telemetry/silence.h"
#include "telemetry/stats_folder.h"
#include "telemetry/stats_layout.h"

enum { READ_ATTEMPTS = 1000, LARGEST_RECORD = 1 << 16 };

struct rk_stats {
    rk_runtime_stats runtime;
    rk_event events[RK_EVENTS_KEPT];
    rk_actor_stats actors[];
};

struct source {
    int fd;
    char entry[RK_STATS_ENTRY_SIZE];
    struct rk_stats_header header;
};

static int by_name(const void *one, const void *other)
{
    return strcmp(((const struct rk_stats_listed *)one)->name,
                  ((const struct rk_stats_listed *)other)->name);
}

int rk_stats_list(rk_name_fn *visit, void *context)
{
    if (!visit)
        return rk_fail(-EINVAL, "the function to call for each runtime is NULL");
    int folder = rk_stats_folder_open();
    if (folder < 0)
        return folder == -ENOENT ? 0 : folder;
    struct rk_stats_listing listing;
    int status = rk_stats_folder_scan(folder, RK_STATS_PUBLISHED, &listing);
    close(folder);
    if (listing.count)
        qsort(listing.files, listing.count, sizeof *listing.files, by_name);
    for (size_t at = 0; status == 0 && at < listing.count; at++)
        status = visit(context, listing.files[at].name);
    free(listing.files);
    return status;
}

static int damaged(const struct source *source, const char *how)
{
    return rk_fail(-EBADMSG,
                   "the stats file %s/%s is damaged: %s; if its runtime has ended, remove it or "
                   "start the runtime again",
                   rk_stats_folder_path(), source->entry, how);
}

static int read_at(const struct source *source, void *bytes, size_t size, uint64_t offset)
{
    ssize_t got = TEMP_FAILURE_RETRY(pread(source->fd, bytes, size, (off_t)offset));
    if (got < 0)
        return rk_fail_errno("cannot read %s/%s", rk_stats_folder_path(), source->entry);
    return (size_t)got == size ? 0 : damaged(source, "it is cut short");
}

static bool size_fits(uint32_t size, size_t known)
{
    return size >= known && size <= LARGEST_RECORD;
}

static int check_header(const struct source *source)
{
    const struct rk_stats_header *header = &source->header;
    if (memcmp(header->magic, RK_STATS_MAGIC, sizeof header->magic) != 0 || header->version == 0)
        return damaged(source, "it does not start as a stats file does");
    if (header->version > RK_STATS_VERSION)
        return rk_fail(-EPROTO,
                       "the stats file %s/%s is of format %u, and rk %s reads format %d; upgrade "
                       "the program that reads it",
                       rk_stats_folder_path(), source->entry, header->version, rk_version(),
                       RK_STATS_VERSION);
    if (!size_fits(header->header_size, sizeof *header) ||
        !size_fits(header->runtime_size, sizeof(struct rk_runtime_record)) ||
        !size_fits(header->actor_size, sizeof(struct rk_actor_record)) ||
        !size_fits(header->event_size, sizeof(struct rk_event_record)))
        return damaged(source, "its records' sizes are impossible");
    return 0;
}

/* A later version may keep more events than this one shows. */
static void decode_events(const char *records, size_t count, size_t size, rk_stats *stats)
{
    stats->runtime.events = 0;
    for (size_t at = count > RK_EVENTS_KEPT ? count - RK_EVENTS_KEPT : 0; at < count; at++) {
        struct rk_event_record event;
        memcpy(&event, records + at * size, sizeof event);
        rk_stats_decode_event(&stats->events[stats->runtime.events++], &event);
    }
}

static int decode(const struct source *source, const struct rk_stats_copy *copy,
                  const char *records, rk_stats **stats)
{
    const struct rk_stats_header *header = &source->header;
    size_t count = copy->actors;
    rk_stats *made = malloc(sizeof *made + count * sizeof *made->actors);
    if (!made)
        return rk_fail(-ENOMEM, "no memory for the statistics of %zu actors", count);
    struct rk_runtime_record runtime;
    memcpy(&runtime, records, sizeof runtime);
    bool sound = rk_stats_decode_runtime(&made->runtime, &runtime);
    made->runtime.actors = count;
    for (size_t at = 0; sound && at < count; at++) {
        struct rk_actor_record actor;
        memcpy(&actor, records + header->runtime_size + at * header->actor_size, sizeof actor);
        sound = rk_stats_decode_actor(&made->actors[at], &actor);
    }
    if (!sound) {
        free(made);
        return damaged(source, "it holds impossible values");
    }
    decode_events(records + header->runtime_size + count * header->actor_size, copy->events,
                  header->event_size, made);
    *stats = made;
    return 0;
}

static int read_copy(const struct source *source, const struct rk_stats_copy *copy,
                     rk_stats **stats)
{
    const struct rk_stats_header *header = &source->header;
    if (copy->sequence == 0 || copy->offset < header->header_size || copy->offset > INT32_MAX ||
        copy->actors > RK_STATS_LARGEST_COPY / header->actor_size ||
        copy->events > RK_STATS_LARGEST_COPY / header->event_size)
        return damaged(source, "its header points at no figures");
    size_t size = header->runtime_size + copy->actors * header->actor_size +
                  copy->events * header->event_size;
    char *records = malloc(size);
    if (!records)
        return rk_fail(-ENOMEM, "no memory to read %zu bytes of statistics", size);
    int status = read_at(source, records, size, copy->offset);
    if (status == 0 && rk_stats_checksum(header, copy, records, size) != copy->checksum)
        status = damaged(source, "its checksums do not match");
    if (status == 0)
        status = decode(source, copy, records, stats);
    free(records);
    return status;
}

/* The owner rewrites the header after each copy. So a bad copy under a header that has not changed
 * is damage, and under one that has, it was only overtaken. */
static int read_newest(struct source *source, rk_stats **stats)
{
    int status = read_at(source, &source->header, sizeof source->header, 0);
    for (int attempt = 0; status == 0 && attempt < READ_ATTEMPTS; attempt++) {
        const struct rk_stats_header seen = source->header;
        int newer = seen.copies[1].sequence > seen.copies[0].sequence;
        status = check_header(source);
        if (status)
            return status;
        status = read_copy(source, &seen.copies[newer], stats);
        if (status != -EBADMSG)
            return status;
        status = read_at(source, &source->header, sizeof source->header, 0);
        if (status == 0 && memcmp(&seen, &source->header, sizeof seen) == 0) {
            if (read_copy(source, &seen.copies[!newer], stats) == 0)
                return 0;
            /* A header read in the middle of its write can look unchanged once, but not always. */
            if (attempt >= 2)
                return read_copy(source, &seen.copies[newer], stats);
        }
    }
    return status ? status
                  : rk_fail(-EAGAIN, "%s/%s changes faster than it can be read; try again",
                            rk_stats_folder_path(), source->entry);
}

static void judge_silence(rk_stats *stats)
{
    bool work_waits = false;
    for (size_t at = 0; at < stats->runtime.actors; at++)
        work_waits = work_waits || rk_silence_stalls(&stats->actors[at]);
    if (!rk_silence_judge(&stats->runtime, work_waits))
        return;
    for (size_t at = 0; at < stats->runtime.actors; at++)
        if (rk_silence_stalls(&stats->actors[at]))
            stats->actors[at].state = RK_ACTOR_STALLED;
}

static void mark_dead(rk_runtime_stats *runtime)
{
    runtime->state = RK_DEAD;
    runtime->ready = false;
    snprintf(runtime->reason, sizeof runtime->reason, "its process ended without rk_close()");
}

/* -ESTALE: the file was removed or replaced after it was opened. */
static int read_opened(int folder, struct source *source, const char *name, rk_stats **stats)
{
    int lives = rk_stats_owner_lives(source->fd);
    if (lives < 0)
        return lives;
    /* A runtime that closes removes its file before it lets go of the lock. */
    if (!lives && !rk_stats_entry_is(folder, source->entry, source->fd))
        return rk_fail(-ESTALE, "the runtime '%s' keeps being replaced; try again", name);
    struct stat file;
    if (fstat(source->fd, &file) != 0)
        return rk_fail_errno("cannot read %s/%s", rk_stats_folder_path(), source->entry);
    if (file.st_mode & (S_IWGRP | S_IWOTH))
        return damaged(source, "other users may write to it");

    rk_stats *made = NULL;
    int status = read_newest(source, &made);
    if (!made)
        return status;
    if (strcmp(made->runtime.name, name) != 0) {
        free(made);
        return damaged(source, "it holds another runtime's figures");
    }
    if (lives)
        judge_silence(made);
    else
        mark_dead(&made->runtime);
    *stats = made;
    return 0;
}

static int read_named(int folder, const char *name, rk_stats **stats)
{
    struct source source;
    rk_stats_entry(source.entry, RK_STATS_PUBLISHED, name);
    source.fd = rk_stats_entry_open(folder, source.entry, O_RDONLY);
    if (source.fd == -ENOENT)
        return rk_fail(-ENOENT, "this user has no runtime named '%s' in %s", name,
                       rk_stats_folder_path());
    if (source.fd < 0)
        return source.fd == -EPERM ? -EBADMSG : source.fd;
    int status = read_opened(folder, &source, name, stats);
    close(source.fd);
    return status;
}

int rk_stats_read(const char *name, rk_stats **stats)
{
    if (!stats)
        return rk_fail(-EINVAL, "the place for the statistics is NULL");
    *stats = NULL;
    int status = rk_check_name(name, "runtime");
    if (status)
        return status;
    int folder = rk_stats_folder_open();
    if (folder < 0)
        return folder;
    status = -ESTALE;
    for (int attempt = 0; status == -ESTALE && attempt < READ_ATTEMPTS; attempt++)
        status = read_named(folder, name, stats);
    close(folder);
    return status;
}

int rk_stats_runtime(const rk_stats *stats, rk_runtime_stats *runtime)
{
    if (!stats)
        return rk_fail(-EINVAL, "the statistics are NULL; get them from rk_stats_read()");
    return rk_write_result(runtime, &stats->runtime, sizeof stats->runtime, "rk_runtime_stats");
}

int rk_stats_actor(const rk_stats *stats, size_t index, rk_actor_stats *actor)
{
    if (!stats)
        return rk_fail(-EINVAL, "the statistics are NULL; get them from rk_stats_read()");
    if (index >= stats->runtime.actors)
        return rk_fail(-EINVAL, "there is no actor %zu: the runtime '%s' has %zu", index,
                       stats->runtime.name, (size_t)stats->runtime.actors);
    return rk_write_result(actor, &stats->actors[index], sizeof *stats->actors, "rk_actor_stats");
}

int rk_stats_event(const rk_stats *stats, size_t index, rk_event *event)
{
    if (!stats)
        return rk_fail(-EINVAL, "the statistics are NULL; get them from rk_stats_read()");
    if (index >= stats->runtime.events)
        return rk_fail(-EINVAL, "there is no event %zu: the runtime '%s' shows %u", index,
                       stats->runtime.name, stats->runtime.events);
    return rk_write_result(event, &stats->events[index], sizeof *stats->events, "rk_event");
}

void rk_stats_free(rk_stats *stats)
{
    free(stats);
}
