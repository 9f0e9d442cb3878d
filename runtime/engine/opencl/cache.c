/* A file holds the program, the whole key and a checksum of both. So neither a damaged file nor
 * another key with the same name is taken for it. */
#include "engine/opencl/cache.h"

#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/checksum.h"
#include "base/disk.h"

static bool find_path(const char *key, char path[PATH_MAX])
{
    static const char *const places[][2] = { { "RK_CACHE_DIR", "" },
                                             { "XDG_CACHE_HOME", "/rk" },
                                             { "HOME", "/.cache/rk" } };
    for (size_t at = 0; at < sizeof places / sizeof *places; at++) {
        const char *folder = secure_getenv(places[at][0]);
        if (folder && *folder)
            return snprintf(path, PATH_MAX, "%s%s/opencl/%08x", folder, places[at][1],
                            rk_checksum(0, key, strlen(key))) < PATH_MAX;
    }
    return false;
}

static uint32_t checksum_of(const char *key, const unsigned char *program, size_t size)
{
    return rk_checksum(rk_checksum(0, program, size), key, strlen(key));
}

/* It is code, so another user's file is not taken. */
static unsigned char *read_own_file(const char *path, size_t *size)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat file;
    unsigned char *bytes = NULL;
    if (fd < 0)
        return NULL;
    if (!fstat(fd, &file) && S_ISREG(file.st_mode) && file.st_uid == geteuid())
        bytes = malloc(*size = (size_t)file.st_size);
    if (bytes && rk_disk_read(fd, bytes, *size, 0)) {
        free(bytes);
        bytes = NULL;
    }
    (void)close(fd); /* nothing was written */
    return bytes;
}

unsigned char *rk_opencl_cache_read(const char *key, size_t *size)
{
    char path[PATH_MAX];
    const size_t key_size = strlen(key);
    unsigned char *bytes = find_path(key, path) ? read_own_file(path, size) : NULL;
    if (bytes && *size > key_size + sizeof(uint32_t)) {
        *size -= key_size + sizeof(uint32_t);
        const uint32_t checksum = checksum_of(key, bytes, *size);
        if (!memcmp(bytes + *size, key, key_size) &&
            !memcmp(bytes + *size + key_size, &checksum, sizeof checksum))
            return bytes;
    }
    free(bytes);
    return NULL;
}

static void make_folders_of(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = 0;
        (void)mkdir(path, 0700); /* if it fails and is not there, so does the file */
    }
}

void rk_opencl_cache_write(const char *key, const unsigned char *program, size_t size)
{
    char path[PATH_MAX], draft[PATH_MAX + sizeof ".XXXXXX"];
    const size_t key_size = strlen(key);
    const uint32_t checksum = checksum_of(key, program, size);
    if (!find_path(key, path))
        return;
    make_folders_of(path);
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    const int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return;
    const bool failed = rk_disk_write(fd, program, size, 0) ||
                        rk_disk_write(fd, key, key_size, size) ||
                        rk_disk_write(fd, &checksum, sizeof checksum, size + key_size);
    if (close(fd) || failed || rename(draft, path))
        (void)unlink(draft); /* nothing reads a draft */
}
