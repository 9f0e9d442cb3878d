/* Whole reads and writes of regular files. Each returns 0, or -1 with errno set. */
#ifndef RK_BASE_DISK_H
#define RK_BASE_DISK_H

#include <stddef.h>
#include <stdint.h>

/* ENODATA: the file ends first. */
int rk_disk_read(int fd, void *bytes, size_t size, uint64_t offset);
int rk_disk_write(int fd, const void *bytes, size_t size, uint64_t offset);

/* Makes the name `path` itself outlast a power cut. */
int rk_disk_sync_folder(const char *path);

#endif
