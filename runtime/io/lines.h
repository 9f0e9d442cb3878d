/* RK_FRAME_LINES. Each function does for lines what its namesake in framing.h does. */
#ifndef RK_IO_LINES_H
#define RK_IO_LINES_H

#include "io/framing.h"

/* What a line may have beside its text: a byte order mark, CR and LF. */
enum { RK_LINE_OVERHEAD = 5 };

int rk_lines_look(const struct rk_framer *framer, const char *bytes, size_t length);
uint64_t rk_lines_count(const struct rk_framer *framer, const char *bytes, size_t length);
size_t rk_lines_cut(const struct rk_framer *framer, const char *bytes, size_t length,
                    struct rk_intake *batch);

/* Puts LF behind the last line of a file that lacks one, unless the bytes are no line. */
int rk_lines_complete(char *bytes, size_t *length);

/* The bytes of an output, less the zeros that it ends in. */
uint32_t rk_line_length(const char *message, uint32_t length);

#endif
