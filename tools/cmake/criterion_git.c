/* Puts off loading libgit2 in test programs until Criterion has a difference to print. Criterion
 * starts a process for each test, and in each libgit2 would load twenty libraries and parse every
 * root certificate: three times the rest of a short test's cost. */
#include <dlfcn.h>
#include <stddef.h>

typedef int diff_fn(const void *old, size_t old_size, const char *old_path, const void *new,
                    size_t new_size, const char *new_path, const void *options, void *on_file,
                    void *on_binary, void *on_hunk, void *on_line, void *payload);

#pragma GCC visibility push(default)
int git_libgit2_init(void);
int git_libgit2_shutdown(void);
diff_fn git_diff_buffers;
#pragma GCC visibility pop

int git_libgit2_init(void)
{
    return 1;
}

int git_libgit2_shutdown(void)
{
    return 0;
}

int git_diff_buffers(const void *old, size_t old_size, const char *old_path, const void *new,
                     size_t new_size, const char *new_path, const void *options, void *on_file,
                     void *on_binary, void *on_hunk, void *on_line, void *payload)
{
    void *library = dlopen(REAL_LIBGIT2, RTLD_NOW);
    if (!library)
        return -1;
    int (*init)(void) = (int (*)(void))dlsym(library, "git_libgit2_init");
    diff_fn *diff = (diff_fn *)dlsym(library, "git_diff_buffers");
    if (!init || !diff || init() < 0)
        return -1;
    return diff(old, old_size, old_path, new, new_size, new_path, options, on_file, on_binary,
                on_hunk, on_line, payload);
}
