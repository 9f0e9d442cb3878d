/* How far a source or a sink had come in its file, as a snapshot holds it. */
#ifndef RK_BASE_FILE_POSITION_H
#define RK_BASE_FILE_POSITION_H

#include <stdint.h>

/* These numbers are part of the snapshot's format. */
enum {
    RK_FILE_HAS_OFFSET = 1,
    RK_FILE_HAS_CHECKSUM = 2,
    RK_FILE_GROWS = 4, /* the sink writes at its end, so whatever follows the offset is its own */
    RK_FILE_IS_UNKNOWN = 8, /* the snapshot goes back to one of format 1, which had no positions */
    /* The source has read all of it without ending the stream, or the sink has ended well. So a
     * later run may go on in another file. */
    RK_FILE_IS_COMPLETE = 16,
    RK_FILE_HAS_HEAD = 32,   /* a source that is complete, or is near its start */
    RK_FILE_HAS_NEWEST = 64, /* a source with event time, whether or not it reads a file */
    RK_FILE_FLAGS = 127
};

/* Zeroed for anything but a file, except for the newest time. */
struct rk_file_position {
    uint32_t flags;
    /* Of the first and the last RK_FILE_CHECKED_BYTES before the offset. At offset 0 there are
     * none, and it is of the file's inode number and time of birth. */
    uint32_t checksum;
    uint64_t offset;
    /* Of its first bytes alone, up to RK_FILE_CHECKED_BYTES. They tell one file from the next. */
    uint32_t head_size, head_checksum;
    int64_t newest; /* the latest event time among the messages so far, or 0 */
};

enum { RK_FILE_CHECKED_BYTES = 4096 };

/* In a snapshot folder, this file lets a source that was not complete go on with another head. */
#define RK_NEW_INPUT_FILE "new-input"

#endif
