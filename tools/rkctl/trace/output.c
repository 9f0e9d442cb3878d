#include "output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "text.h"

static bool adopt(struct output *output, int fd)
{
    if (fd >= 0)
        output->stream = must_have(fdopen(fd, "w"));
    return fd >= 0;
}

static bool open_draft(struct output *output, mode_t mode)
{
    const char *slash = strrchr(output->target, '/');
    int folder_length = slash ? (int)(slash - output->target) + 1 : 0;
    char *draft = format_text("%.*s.rkctl-XXXXXX", folder_length, output->target);
    int fd = mkostemp(draft, O_CLOEXEC);
    if (!adopt(output, fd)) {
        free(draft);
        return false;
    }
    output->draft = draft;
    return fchmod(fd, mode) == 0 || errno == EPERM; /* some file systems have no modes */
}

bool output_open(struct output *output, const char *path)
{
    struct stat old;
    *output = (struct output){ 0 };
    if (strcmp(path, "-") == 0)
        return adopt(output, fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
    if (stat(path, &old) != 0) {
        if (errno != ENOENT)
            return false;
        mode_t mask = umask(0);
        umask(mask);
        output->target = must_have(strdup(path));
        return open_draft(output, 0666 & ~mask);
    }
    if (!S_ISREG(old.st_mode))
        return adopt(output, open(path, O_WRONLY | O_CLOEXEC));
    output->target = realpath(path, NULL); /* so that a link to it stays one */
    return output->target && access(path, W_OK) == 0 && open_draft(output, old.st_mode & 0777);
}

bool output_commit(struct output *output)
{
    FILE *stream = output->stream;
    if (fflush(stream) != 0 || (output->draft && fsync(fileno(stream)) != 0))
        return false;
    output->stream = NULL;
    if (fclose(stream) != 0 || (output->draft && rename(output->draft, output->target) != 0))
        return false;
    free(output->draft);
    output->draft = NULL;
    return true;
}

void output_close(struct output *output)
{
    if (output->stream)
        fclose(output->stream);
    if (output->draft && unlink(output->draft) != 0)
        complain("cannot remove %s: %s", output->draft, strerror(errno));
    free(output->draft);
    free(output->target);
}
