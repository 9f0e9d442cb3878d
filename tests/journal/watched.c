#include "watched.h"

#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* All are relaxed: a test reads one only after a call that has waited for the sync, or polls it. */
static bool disk_hangs;
static unsigned syncs, hanging, folder_count;
static uint64_t size_synced;
static ino_t folders[16];

static struct stat begin_sync(int fd)
{
    struct stat facts;
    if (fstat(fd, &facts))
        abort();
    if (__atomic_load_n(&disk_hangs, __ATOMIC_RELAXED)) {
        __atomic_fetch_add(&hanging, 1, __ATOMIC_RELAXED);
        while (__atomic_load_n(&disk_hangs, __ATOMIC_RELAXED))
            sleep_ns(MILLISECOND);
        __atomic_fetch_sub(&hanging, 1, __ATOMIC_RELAXED);
    }
    return facts;
}

/* These two stand in for the C library's. */
int fdatasync(int fildes)
{
    __atomic_fetch_add(&syncs, 1, __ATOMIC_RELAXED);
    __atomic_store_n(&size_synced, (uint64_t)begin_sync(fildes).st_size, __ATOMIC_RELAXED);
    return (int)syscall(SYS_fdatasync, fildes);
}

int fsync(int fd)
{
    struct stat facts = begin_sync(fd);
    if (S_ISDIR(facts.st_mode)) {
        size_t at = __atomic_fetch_add(&folder_count, 1, __ATOMIC_RELAXED) % COUNT_OF(folders);
        __atomic_store_n(&folders[at], facts.st_ino, __ATOMIC_RELAXED);
    }
    return (int)syscall(SYS_fsync, fd);
}

void let_disk_hang(bool hangs)
{
    __atomic_store_n(&disk_hangs, hangs, __ATOMIC_RELAXED);
}

unsigned data_syncs(void)
{
    return __atomic_load_n(&syncs, __ATOMIC_RELAXED);
}

unsigned hanging_syncs(void)
{
    return __atomic_load_n(&hanging, __ATOMIC_RELAXED);
}

uint64_t synced_size(void)
{
    return __atomic_load_n(&size_synced, __ATOMIC_RELAXED);
}

bool was_synced(const char *folder)
{
    struct stat facts;
    MUST(stat(folder, &facts));
    for (size_t at = 0; at < COUNT_OF(folders); at++)
        if (__atomic_load_n(&folders[at], __ATOMIC_RELAXED) == facts.st_ino)
            return true;
    return false;
}

rk_journal *open_journal(rk_sender *sender, rk_journal_opts opts)
{
    rk_journal *journal;
    opts.size = sizeof opts;
    MUST(rk_journal_open(sender, "journal", &opts, &journal));
    return journal;
}

rk_replay *open_replay(rk_sender *sender, double speed)
{
    rk_replay *replay;
    MUST(rk_replay_open(sender, "journal", &(rk_replay_opts){ sizeof(rk_replay_opts), 0, speed },
                        &replay));
    return replay;
}

rk_replay_progress progress_of(const rk_replay *replay)
{
    rk_replay_progress progress = { .size = sizeof progress };
    MUST(rk_get_replay_progress(replay, &progress));
    return progress;
}
