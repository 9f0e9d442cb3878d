/* Preloaded into the tests, and into the shells that they start, so that an aarch64 program runs
 * through QEMU. That is otherwise the job of binfmt_misc, which takes root and is not in
 * containers. Criterion starts each test as a new program. */
#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define QEMU "/usr/bin/qemu-aarch64"

enum { MOST_WORDS = 1024, QEMU_WORDS = 4 };

struct command {
    const char *path;
    char *const *words;
    char program[PATH_MAX];
    char *longer[QEMU_WORDS + MOST_WORDS];
};

static bool is_for_aarch64(const char *path)
{
    Elf64_Ehdr header;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool whole = read(fd, &header, sizeof header) == (ssize_t)sizeof header;
    (void)close(fd); /* only read */
    return whole && !memcmp(header.e_ident, ELFMAG, SELFMAG) && header.e_machine == EM_AARCH64;
}

static void translate(struct command *command, const char *path, char *const *words)
{
    command->path = path;
    command->words = words;
    /* To the new QEMU, /proc/self/exe would be itself. */
    if (!words[0] || !is_for_aarch64(path) || !realpath(path, command->program))
        return;
    char **next = command->longer;
    *next++ = (char *)QEMU;
    *next++ = (char *)"-0";
    *next++ = words[0];
    *next++ = command->program;
    for (size_t at = 1; (*next++ = words[at]); at++)
        if (at == MOST_WORDS - 1)
            abort();
    command->path = QEMU;
    command->words = command->longer;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
int execve(const char *path, char *const words[], char *const environment[])
{
    struct command command;
    translate(&command, path, words);
    __typeof__(execve) *real = (__typeof__(execve) *)dlsym(RTLD_NEXT, "execve");
    return real(command.path, command.words, environment);
}

int execv(const char *path, char *const words[])
{
    return execve(path, words, environ);
}

int execvp(const char *file, char *const words[])
{
    return strchr(file, '/') ? execve(file, words, environ) : execvpe(file, words, environ);
}

int execl(const char *path, const char *first, ...)
{
    char *words[MOST_WORDS] = { (char *)first };
    va_list rest;
    va_start(rest, first);
    for (size_t at = 1; at < MOST_WORDS - 1 && words[at - 1]; at++)
        words[at] = va_arg(rest, char *);
    va_end(rest);
    return execve(path, words, environ);
}

int posix_spawn(pid_t *child, const char *path, const posix_spawn_file_actions_t *actions,
                const posix_spawnattr_t *attributes, char *const words[], char *const environment[])
{
    struct command command;
    translate(&command, path, words);
    __typeof__(posix_spawn) *real = (__typeof__(posix_spawn) *)dlsym(RTLD_NEXT, "posix_spawn");
    return real(child, command.path, actions, attributes, command.words, environment);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
