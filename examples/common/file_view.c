#include "file_view.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "program.h"

static sf_count_t get_size(void *context)
{
    return ((const file_view *)context)->size;
}

static sf_count_t tell(void *context)
{
    return ((const file_view *)context)->position;
}

static void move_to(file_view *view, sf_count_t position)
{
    view->position = position;
    if (position > view->reached && position <= view->size)
        view->reached = position;
}

static sf_count_t seek(sf_count_t offset, int whence, void *context)
{
    /* The MP3 decoder guesses a length from the end of the file, and stops at its guess. */
    if (whence == SEEK_END)
        return -1;
    move_to(context, offset + (whence == SEEK_CUR ? tell(context) : 0));
    return tell(context);
}

sf_count_t file_view_peek(const file_view *view, sf_count_t offset, void *bytes, size_t most)
{
    const ssize_t length = pread(view->fd, bytes, most, offset);
    if (length < 0)
        fail("cannot read %s: %s", view->path, strerror(errno));
    return length;
}

static sf_count_t read_bytes(void *bytes, sf_count_t count, void *context)
{
    file_view *view = context;
    const sf_count_t length = file_view_peek(view, view->position, bytes, (size_t)count);
    move_to(view, view->position + length);
    return length;
}

SNDFILE *file_view_open(file_view *view, SF_INFO *info)
{
    SF_VIRTUAL_IO calls = {
        .get_filelen = get_size, .seek = seek, .read = read_bytes, .tell = tell
    };
    *info = (SF_INFO){ 0 };
    return sf_open_virtual(&calls, SFM_READ, info, view);
}
