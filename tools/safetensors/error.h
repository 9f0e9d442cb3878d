#ifndef RK_SAFETENSORS_ERROR_H
#define RK_SAFETENSORS_ERROR_H

/* Sets rk_last_error() to "PATH: SENTENCE", and returns `code`. */
int rk_file_error(int code, const char *path, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
