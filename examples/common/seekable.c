#include "seekable.h"

#include <errno.h>
#include <sndfile.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "program.h"

/* This is enough to tell the format by, even behind an MP3 file's cover picture. */
enum { FIRST_BYTES = 16 << 20 };

static int open_nameless(const char *folder)
{
    char *name;
    if (asprintf(&name, "%s/rk-filter-XXXXXX", folder) < 0)
        fail("out of memory");
    const int fd = mkstemp(name);
    if (fd < 0 || unlink(name) != 0)
        fail("cannot keep a copy of the input in %s: %s; set TMPDIR", folder, strerror(errno));
    free(name);
    return fd;
}

/* Appends until the copy has `most` bytes or more. Returns false if the input ends first. */
static bool append(int input, const char *path, int copy, off_t *size, off_t most)
{
    static char bytes[65536];
    while (*size < most) {
        const ssize_t length = read(input, bytes, sizeof bytes);
        stop_if_requested();
        if (length < 0 && errno != EINTR)
            fail("cannot read %s: %s", path, strerror(errno));
        if (length == 0)
            return false;
        for (ssize_t done = 0, written; done < length; done += written, *size += written)
            if ((written = pwrite(copy, bytes + done, (size_t)(length - done), *size)) < 0)
                fail("cannot keep a copy of the input: %s; set TMPDIR", strerror(errno));
    }
    return true;
}

static bool is_unrecognised(int fd)
{
    SNDFILE *file = sf_open_fd(dup(fd), SFM_READ, &(SF_INFO){ 0 }, SF_TRUE);
    if (!file)
        return sf_error(NULL) == SF_ERR_UNRECOGNISED_FORMAT;
    (void)sf_close(file); /* nothing was written */
    return false;
}

int open_seekable(const char *path)
{
    const int input = open_input(path);
    struct stat status;
    if (fstat(input, &status) != 0)
        fail("cannot read %s: %s", path, strerror(errno));
    if (S_ISREG(status.st_mode) && lseek(input, 0, SEEK_CUR) == 0)
        return input;

    const char *folder = getenv("TMPDIR");
    const int copy = open_nameless(folder && *folder ? folder : "/var/tmp");
    off_t size = 0;
    /* An endless stream of something else must not fill the disk before it is refused. */
    if (append(input, path, copy, &size, FIRST_BYTES) && !is_unrecognised(copy))
        append(input, path, copy, &size, SF_COUNT_MAX);
    if (close(input) != 0)
        fail("cannot close %s: %s", path, strerror(errno));
    return copy;
}
