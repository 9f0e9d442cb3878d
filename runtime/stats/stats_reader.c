/* Reading stats files. Nothing in one is trusted before it is checked. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/checksum.h"
#include "base/error.h"
#include "stats/silence.h"
#include "stats/stats_folder.h"
#include "stats/stats_sections.h"

enum { READ_ATTEMPTS = 1000, LARGEST_HEADER = 1 << 16 };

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
    if (header->header_size < sizeof *header || header->header_size > LARGEST_HEADER)
        return damaged(source, "its header's size is impossible");
    return 0;
}

static int read_copy(const struct source *source, const struct rk_stats_copy *copy,
                     rk_stats **stats)
{
    const struct rk_stats_header *header = &source->header;
    if (copy->sequence == 0 || copy->offset < header->header_size || copy->offset > INT32_MAX ||
        copy->size > RK_STATS_LARGEST_COPY)
        return damaged(source, "its header points at no figures");
    size_t size = copy->size;
    rk_stats *made = malloc(sizeof *made + size);
    if (!made)
        return rk_fail(-ENOMEM, "no memory to read %zu bytes of statistics", size);
    *made = (rk_stats){ .size = size };
    const char *damage;
    int status = read_at(source, made->bytes, size, copy->offset);
    if (status == 0 &&
        rk_checksum(rk_stats_checksum_start(header, copy), made->bytes, size) != copy->checksum)
        status = damaged(source, "its checksums do not match");
    if (status == 0 && (status = rk_stats_unpack(made, &damage)) == -EBADMSG)
        status = damaged(source, damage);
    if (status)
        rk_stats_free(made);
    else
        *stats = made;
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
        rk_stats_free(made);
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
