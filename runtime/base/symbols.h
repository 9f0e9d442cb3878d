/* The variables that a shared library exports, read from its file without loading it. */
#ifndef RK_BASE_SYMBOLS_H
#define RK_BASE_SYMBOLS_H

#include <link.h>
#include <sys/stat.h>

struct rk_symbols {
    struct stat file;
    ElfW(Sym) * table;
    char *names;
    size_t count, names_size;
};

/* -ENOEXEC: it is no shared library, or is cut short. Free `symbols` also after an error. */
int rk_symbols_read(const char *path, struct rk_symbols *symbols);
void rk_symbols_free(struct rk_symbols *symbols);

/* The name of symbol `at` if that is a variable of the library's with `least_bytes`, or NULL. */
const char *rk_symbols_variable(const struct rk_symbols *symbols, size_t at, size_t least_bytes);

#endif
