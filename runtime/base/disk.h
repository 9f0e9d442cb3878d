/* Whole reads and writes of regular files. Each returns 0, or -1 with errno set. */
#ifndef RK_BASE_DISK_H
#define RK_BASE_DISK_H

#include <stddef.h>
#include <stdint.h>

/* ENODATA: the file ends first. */
int rk_disk_read(int fd, void *bytes, size_t size, uint64_t offset);
int rk_disk_write(int fd, const void *bytes, size_t size, uint64_t offset);

/* Makes the name `path` itself outlast a power cut, and if it is a symbolic link, each name that it
 * leads to. The second takes a relative path from the folder `base`, as openat() does. */
int rk_disk_sync_folder(const char *path);
int rk_disk_sync_folder_at(int base, const char *path);

/* A path that leads to the file behind a descriptor, where /proc is mounted. */
struct rk_disk_alias {
    char path[32];
};
struct rk_disk_alias rk_disk_alias_of(int fd);

#endif
