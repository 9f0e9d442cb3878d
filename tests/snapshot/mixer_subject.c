/* mixer-subject SHAPE: passes the file "in" through the chain of mixers into "outputs/out", with
 * the snapshot folder "state". It writes a byte to standard output once it has started, and keeps
 * the file "synced" up to date with what a power cut would leave. */
#include <fcntl.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "snapshot/mixer.h"

static struct synced *synced;
static ino_t last_synced;

static bool is_at(int fd, const char *path, struct stat *about)
{
    struct stat named;
    return !fstat(fd, about) && !stat(path, &named) && about->st_ino == named.st_ino;
}

/* These stand in for the C library's. */

int fsync(int fd)
{
    struct stat about = { 0 };
    if (is_at(fd, "outputs/out", &about))
        __atomic_store_n(&synced->output_size, (uint64_t)about.st_size, __ATOMIC_RELAXED);
    else if (is_at(fd, "outputs", &about))
        synced->has_output_name = true;
    last_synced = about.st_ino;
    return 0; /* the test's own power cuts need no disk */
}

int fdatasync(int fildes)
{
    return fsync(fildes);
}

int ftruncate(int fd, off_t length)
{
    struct stat about;
    if (is_at(fd, "outputs/out", &about) &&
        (uint64_t)length < __atomic_load_n(&synced->output_size, __ATOMIC_RELAXED))
        __atomic_store_n(&synced->output_size, (uint64_t)length, __ATOMIC_RELAXED);
    return (int)syscall(SYS_ftruncate, fd, length);
}

int rename(const char *old, const char *new)
{
    struct stat about;
    if (strstr(new, "/state/"))
        synced->has_unsynced_snapshot = stat(old, &about) || about.st_ino != last_synced;
    return renameat(AT_FDCWD, old, AT_FDCWD, new);
}

static int run(uint64_t shape)
{
    rk_runtime *runtime;
    rk_actor *actors[MIXERS];
    rk_source *source;
    rk_sink *sink;
    int status = rk_open(&mixer_module,
                         RK_OPTS(rk_runtime_opts, .snapshot_dir = "state", .snapshot_ns = RK_MS,
                                 .deadline_ns = 30 * RK_SECOND),
                         &runtime);
    status = status ? status : mixer_chain(runtime, shape, 63, actors);
    status = status ? status
                    : rk_source_open(actors[0], "in",
                                     RK_OPTS(rk_source_opts, .key_offset = offsetof(entry, extra),
                                             .key_size = 8,
                                             .sender = RK_OPTS(rk_sender_opts, .capacity = 63)),
                                     &source);
    status = status ? status
                    : rk_sink_open(actors[MIXERS - 1], "outputs/out",
                                   RK_OPTS(rk_sink_opts, .flags = RK_SINK_APPEND), &sink);
    status = status ? status : rk_start(runtime);
    if (!status && write(STDOUT_FILENO, "", 1) != 1)
        abort();
    status = status ? status : rk_streams_wait(runtime, 60 * RK_SECOND);
    return status ? status : rk_close(runtime);
}

int main(int count, char **arguments)
{
    synced =
        mmap(NULL, sizeof *synced, PROT_READ | PROT_WRITE, MAP_SHARED, open("synced", O_RDWR), 0);
    if (count != 2 || synced == MAP_FAILED)
        return 2;
    if (!run(strtoull(arguments[1], NULL, 10)))
        return 0;
    fprintf(stderr, "mixer-subject: %s\n", rk_last_error());
    return 1;
}
