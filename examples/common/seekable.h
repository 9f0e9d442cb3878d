/* Makes a file of a pipe. On a pipe libsndfile misreads some formats, and cannot read others. */
#ifndef EXAMPLES_SEEKABLE_H
#define EXAMPLES_SEEKABLE_H

/* As open_input(), but the result is a regular file: if need be, a nameless copy in TMPDIR. */
int open_seekable(const char *path);

#endif
