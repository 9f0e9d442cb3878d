#include "output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "program.h"

_Noreturn void cannot_write(const output_file *output, const char *cause)
{
    fail("cannot write %s: %s", output->path, cause);
}

static mode_t new_file_mode(void)
{
    const mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

static void open_temporary(output_file *output, mode_t mode)
{
    const char *slash = strrchr(output->target, '/');
    const int folder = slash ? (int)(slash + 1 - output->target) : 0;
    if (snprintf(output->temporary, PATH_MAX, "%.*s.%s-XXXXXX", folder, output->target,
                 program_invocation_short_name) >= PATH_MAX)
        cannot_write(output, strerror(ENAMETOOLONG));
    output->fd = mkstemp(output->temporary);
    if (output->fd < 0)
        cannot_write(output, strerror(errno));
    remove_on_failure(output->temporary);
    /* File systems without permissions, such as FAT, refuse. */
    if (fchmod(output->fd, mode) != 0 && errno != EPERM && errno != ENOTSUP)
        cannot_write(output, strerror(errno));
}

void output_file_open(output_file *output, const char *path)
{
    *output = (output_file){ .path = path };
    struct stat existing;
    if (stat(output->path, &existing) != 0) {
        if (errno != ENOENT || !*output->path)
            cannot_write(output, strerror(errno));
        snprintf(output->target, PATH_MAX, "%s", output->path); /* stat has checked the length */
        open_temporary(output, new_file_mode());
    } else if (S_ISREG(existing.st_mode)) {
        if (access(output->path, W_OK) != 0 || !realpath(output->path, output->target))
            cannot_write(output, strerror(errno));
        open_temporary(output, existing.st_mode & 0777);
    } else if ((output->fd = open(output->path, O_WRONLY)) < 0) {
        cannot_write(output, strerror(errno));
    }
}

void output_file_commit(output_file *output)
{
    const bool replaces = output->temporary[0] != 0;
    if ((replaces && fsync(output->fd) != 0) || close(output->fd) != 0 ||
        (replaces && rename(output->temporary, output->target) != 0))
        cannot_write(output, strerror(errno));
    keep_on_failure(output->temporary);
}
