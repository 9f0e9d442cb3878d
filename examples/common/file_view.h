/* Shows libsndfile a file through its virtual I/O, to learn how much of it gets read. */
#ifndef EXAMPLES_FILE_VIEW_H
#define EXAMPLES_FILE_VIEW_H

#include <sndfile.h>

typedef struct file_view {
    /* The caller sets these. */
    const char *path;
    int fd;
    sf_count_t size; /* what libsndfile is told */

    sf_count_t position;
    sf_count_t reached; /* the end of what was read, or was passed over as a whole chunk */
} file_view;

/* As sf_open(). The view must outlive the result. */
SNDFILE *file_view_open(file_view *view, SF_INFO *info);

/* As pread(), but an error ends the program. These bytes do not count as reached. */
sf_count_t file_view_peek(const file_view *view, sf_count_t offset, void *bytes, size_t most);

#endif
