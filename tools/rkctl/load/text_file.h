/* Reading a small text file that a user has saved. */
#ifndef RKCTL_LOAD_TEXT_FILE_H
#define RKCTL_LOAD_TEXT_FILE_H

/* Returns the text without a byte order mark, which the caller frees, or complains and returns
 * NULL. `role` is what the complaint calls the file. */
char *text_file_read(const char *role, const char *path);

#endif
