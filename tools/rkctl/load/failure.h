/* How rkctl load ends. Only a slowdown gives 1, so that a script can tell it from all else. */
#ifndef RKCTL_LOAD_FAILURE_H
#define RKCTL_LOAD_FAILURE_H

enum { LOAD_OK, LOAD_SLOWER, LOAD_REFUSED, LOAD_NO_GPU, LOAD_FAILED };

/* Sets rk_last_error(), which the arguments may include, and returns `status`. */
int fail_with(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The exit code for 0 or a negative errno. */
int exit_code_of(int status);

#endif
