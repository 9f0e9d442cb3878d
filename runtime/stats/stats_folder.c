#include "stats/stats_folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"

/* A younger draft may be between its creation and its lock. */
enum { ABANDONED_DRAFT_SECONDS = 60 };

const char *rk_stats_folder_path(void)
{
    const char *path = secure_getenv("RK_STATS_DIR");
    return path && *path ? path : "/dev/shm";
}

int rk_stats_folder_open(void)
{
    int folder = open(rk_stats_folder_path(), O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return rk_fail_errno("cannot open %s, the folder of stats files (RK_STATS_DIR chooses it)",
                             rk_stats_folder_path());
    return folder;
}

void rk_stats_entry(char entry[RK_STATS_ENTRY_SIZE], enum rk_stats_kind kind, const char *name)
{
    snprintf(entry, RK_STATS_ENTRY_SIZE, "rk.%u%c%.*s", (unsigned)geteuid(), (char)kind,
             RK_NAME_SIZE - 1, name);
}

static bool is_our_regular_file(const struct stat *status)
{
    return S_ISREG(status->st_mode) && status->st_uid == geteuid();
}

static int refuse_foreign(const char *entry)
{
    return rk_fail(-EPERM,
                   "%s/%s is not a regular file of this user's; remove it, or use another name",
                   rk_stats_folder_path(), entry);
}

int rk_stats_entry_open(int folder, const char *entry, int access)
{
    /* Look first, since merely opening a FIFO or a device has effects. Then look again, since the
     * entry may have been swapped in between. */
    struct stat status;
    if (fstatat(folder, entry, &status, AT_SYMLINK_NOFOLLOW) == 0 && !is_our_regular_file(&status))
        return refuse_foreign(entry);
    int fd = openat(folder, entry, access | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return rk_fail_errno("cannot open %s/%s", rk_stats_folder_path(), entry);
    if (fstat(fd, &status) != 0 || !is_our_regular_file(&status)) {
        close(fd);
        return refuse_foreign(entry);
    }
    return fd;
}

bool rk_stats_entry_is(int folder, const char *entry, int fd)
{
    struct stat named, held;
    return fstatat(folder, entry, &named, AT_SYMLINK_NOFOLLOW) == 0 && fstat(fd, &held) == 0 &&
           named.st_dev == held.st_dev && named.st_ino == held.st_ino;
}

void rk_stats_remove_socket(int folder, const char *name)
{
    char entry[RK_STATS_ENTRY_SIZE];
    struct stat status;
    rk_stats_entry(entry, RK_STATS_CONTROL, name);
    if (fstatat(folder, entry, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISSOCK(status.st_mode) &&
        status.st_uid == geteuid())
        unlinkat(folder, entry, 0); /* if it stays, whoever binds there next says so */
}

int rk_stats_try_lock(int fd, enum rk_stats_lock lock)
{
    struct flock range = { .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = lock, .l_len = 1 };
    if (fcntl(fd, F_OFD_SETLK, &range) == 0)
        return 0;
    if (errno == EAGAIN || errno == EACCES)
        return rk_fail_plainly(-EAGAIN, "another process holds a lock on the stats file");
    return rk_fail_errno("cannot lock a stats file in %s", rk_stats_folder_path());
}

int rk_stats_owner_lives(int fd)
{
    struct flock range = {
        .l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = RK_STATS_OWNER_LOCK, .l_len = 1
    };
    if (fcntl(fd, F_OFD_GETLK, &range) != 0)
        return rk_fail_errno("cannot test the lock of a stats file in %s", rk_stats_folder_path());
    return range.l_type != F_UNLCK;
}

static int append(struct rk_stats_listing *listing, const char *name, struct timespec written)
{
    if ((listing->count & (listing->count - 1)) == 0) { /* full at each power of two */
        size_t capacity = listing->count ? 2 * listing->count : 1;
        void *grown = reallocarray(listing->files, capacity, sizeof *listing->files);
        if (!grown)
            return rk_fail(-ENOMEM, "no memory to list %zu stats files", capacity);
        listing->files = grown;
    }
    struct rk_stats_listed *file = &listing->files[listing->count++];
    snprintf(file->name, sizeof file->name, "%s", name);
    file->written = written;
    return 0;
}

static int collect(DIR *entries, enum rk_stats_kind kind, struct rk_stats_listing *listing)
{
    char prefix[RK_STATS_ENTRY_SIZE];
    rk_stats_entry(prefix, kind, "");
    size_t skip = strlen(prefix);
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(entries);
        if (!entry)
            return errno ? rk_fail_errno("cannot list %s", rk_stats_folder_path()) : 0;
        size_t length = strlen(entry->d_name);
        struct stat file;
        if (length <= skip || length >= skip + RK_NAME_SIZE ||
            strncmp(entry->d_name, prefix, skip) != 0 ||
            fstatat(dirfd(entries), entry->d_name, &file, AT_SYMLINK_NOFOLLOW) != 0 ||
            !is_our_regular_file(&file))
            continue;
        int status = append(listing, entry->d_name + skip, file.st_mtim);
        if (status)
            return status;
    }
}

int rk_stats_folder_scan(int folder, enum rk_stats_kind kind, struct rk_stats_listing *listing)
{
    *listing = (struct rk_stats_listing){ 0 };
    int fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *entries = fd < 0 ? NULL : fdopendir(fd);
    if (!entries) {
        int status = rk_fail_errno("cannot list %s", rk_stats_folder_path());
        if (fd >= 0)
            close(fd);
        return status;
    }
    int status = collect(entries, kind, listing);
    closedir(entries);
    if (status) {
        free(listing->files);
        *listing = (struct rk_stats_listing){ 0 };
    }
    return status;
}

/* Returns whether the file's owner is dead, and then removes the file if `remove` says so. */
static bool visit_if_dead(int folder, enum rk_stats_kind kind, const char *name, bool remove)
{
    char entry[RK_STATS_ENTRY_SIZE];
    rk_stats_entry(entry, kind, name);
    int fd = rk_stats_entry_open(folder, entry, O_RDWR);
    if (fd < 0)
        return false;
    bool dead = rk_stats_owner_lives(fd) == 0;
    if (dead && remove && rk_stats_try_lock(fd, RK_STATS_HEIR_LOCK) == 0 &&
        rk_stats_entry_is(folder, entry, fd)) {
        if (kind == RK_STATS_PUBLISHED)
            rk_stats_remove_socket(folder, name); /* first, while nobody can take the name */
        unlinkat(folder, entry, 0); /* on failure, the next runtime to open tries again */
    }
    close(fd);
    return dead;
}

static int newest_first(const void *one, const void *other)
{
    struct timespec a = ((const struct rk_stats_listed *)one)->written;
    struct timespec b = ((const struct rk_stats_listed *)other)->written;
    if (a.tv_sec != b.tv_sec)
        return a.tv_sec < b.tv_sec ? 1 : -1;
    return (a.tv_nsec < b.tv_nsec) - (a.tv_nsec > b.tv_nsec);
}

void rk_stats_folder_tidy(int folder)
{
    struct rk_stats_listing listing;
    if (rk_stats_folder_scan(folder, RK_STATS_DRAFT, &listing) == 0)
        for (size_t at = 0; at < listing.count; at++)
            if (listing.files[at].written.tv_sec < time(NULL) - ABANDONED_DRAFT_SECONDS)
                visit_if_dead(folder, RK_STATS_DRAFT, listing.files[at].name, true);
    free(listing.files);

    if (rk_stats_folder_scan(folder, RK_STATS_PUBLISHED, &listing) == 0 &&
        listing.count > RK_STATS_DEAD_KEPT) {
        qsort(listing.files, listing.count, sizeof *listing.files, newest_first);
        size_t dead = 0;
        for (size_t at = 0; at < listing.count; at++)
            dead += visit_if_dead(folder, RK_STATS_PUBLISHED, listing.files[at].name,
                                  dead >= RK_STATS_DEAD_KEPT);
    }
    free(listing.files);
}
