/* Loading modules from shared libraries. */
#include "engine/library.h"

#include <dlfcn.h>
#include <rk/module.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/fork.h"
#include "base/symbols.h"
#include "engine/types.h"

/* One for each rk_module_load(). */
struct rk_library {
    struct rk_library *next;
    void *handle;
    const rk_module *module;
    struct stat file;
    size_t runtimes;
    bool is_unloaded; /* by the program; it then lasts only for the runtimes */
};

/* rk_fork_hold_off() guards the list, so a forked child finds it whole and unlocked. */
static struct rk_library *libraries;

/* A module is a variable whose `name` points at its own name. Other variables hold anything there,
 * so the pointer is followed only if it leads into the same library. */
static bool is_module(const rk_module *module, const char *symbol)
{
    Dl_info own, named;
    if (!module || (uintptr_t)module % alignof(rk_module) || !dladdr(module, &own) ||
        !dladdr(module->name, &named) || named.dli_fbase != own.dli_fbase)
        return false;
    return !strcmp(module->name, symbol);
}

static int find_module(struct rk_library *library, const struct rk_symbols *symbols,
                       const char *path, const char *name)
{
    char known[RK_TEXT_SIZE] = "";
    size_t matches = 0;
    for (size_t at = 0; at < symbols->count; at++) {
        const char *symbol = rk_symbols_variable(symbols, at, sizeof(rk_module));
        const rk_module *module = symbol ? dlsym(library->handle, symbol) : NULL;
        if (!is_module(module, symbol))
            continue;
        const size_t used = strlen(known);
        snprintf(known + used, sizeof known - used, "%s%s", used ? ", " : "", symbol);
        if (!name || !strcmp(name, symbol)) {
            library->module = module;
            matches++;
        }
    }
    if (!*known)
        return rk_fail(-ENOENT,
                       "%s exports no module; end its source with RK_MODULE, outside any "
                       "namespace, and build it without -fvisibility=hidden",
                       path);
    if (!matches)
        return rk_fail(-ENOENT, "%s has no module '%.60s'; it has %s", path, name, known);
    return matches > 1 ? rk_fail(-EINVAL, "%s has several modules, so name one: %s", path, known)
                       : 0;
}

static bool is_same_file(const struct stat *one, const struct stat *other)
{
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino &&
           one->st_size == other->st_size && one->st_mtim.tv_sec == other->st_mtim.tv_sec &&
           one->st_mtim.tv_nsec == other->st_mtim.tv_nsec;
}

/* For a path that is loaded already, dlopen() gives the old code and never looks at the file. */
static int check_fresh(const struct rk_library *library, const char *path)
{
    bool is_stale = false;
    rk_fork_hold_off();
    for (const struct rk_library *other = libraries; other; other = other->next)
        is_stale |= other->handle == library->handle && !is_same_file(&other->file, &library->file);
    rk_fork_allow();
    return is_stale ? rk_fail(-ESTALE,
                              "%s has changed since it was loaded; unload that module and close "
                              "its runtimes first, or give the new file another name",
                              path)
                    : 0;
}

static int open_library(struct rk_library *library, const char *path)
{
    char *whole = realpath(path, NULL); /* dlopen() would search for a name without a slash */
    if (!whole)
        return rk_fail_errno("cannot resolve %s", path);
    library->handle = dlopen(whole, RTLD_NOW | RTLD_LOCAL);
    free(whole);
    return library->handle ? check_fresh(library, path)
                           : rk_fail(-ENOEXEC, "cannot load a module: %s", dlerror());
}

static void free_library(struct rk_library *library)
{
    if (library->handle)
        (void)dlclose(library->handle); /* it fails only for a handle that is not open */
    free(library);
}

int rk_module_load(const char *path, const char *name, const rk_module **module)
{
    if (!path || !module)
        return rk_fail(-EINVAL, "rk_module_load() needs a path, and a place for the module");
    int status = rk_fork_watch();
    if (status)
        return status;
    struct rk_library *library = calloc(1, sizeof *library);
    if (!library)
        return rk_fail(-ENOMEM, "out of memory for loading %s", path);
    struct rk_symbols symbols;
    status = rk_symbols_read(path, &symbols);
    library->file = symbols.file;
    if (!status)
        status = open_library(library, path);
    if (!status)
        status = find_module(library, &symbols, path, name);
    if (!status)
        status = rk_module_describe(library->module, &RK_INIT(rk_module_info));
    rk_symbols_free(&symbols);
    if (status) {
        free_library(library);
        return status;
    }
    *module = library->module;
    rk_fork_hold_off();
    library->next = libraries;
    libraries = library;
    rk_fork_allow();
    return 0;
}

static struct rk_library *find_loaded(const rk_module *module)
{
    struct rk_library *library = libraries;
    while (library && (library->module != module || library->is_unloaded))
        library = library->next;
    return library;
}

/* It unlocks the list first, as a library's destructors may do anything. */
static void unlock_and_free_if_unused(struct rk_library *library)
{
    const bool is_unused = library->is_unloaded && !library->runtimes;
    struct rk_library **place = &libraries;
    while (*place != library)
        place = &(*place)->next;
    if (is_unused)
        *place = library->next;
    rk_fork_allow();
    if (is_unused)
        free_library(library);
}

int rk_module_unload(const rk_module *module)
{
    if (!module)
        return 0;
    rk_fork_hold_off();
    struct rk_library *library = find_loaded(module);
    if (!library) {
        rk_fork_allow();
        return rk_fail(-EINVAL, "this module is not from rk_module_load(), or is unloaded already");
    }
    library->is_unloaded = true;
    unlock_and_free_if_unused(library);
    return 0;
}

struct rk_library *rk_library_hold(const rk_module *module)
{
    rk_fork_hold_off();
    struct rk_library *library = find_loaded(module);
    if (library)
        library->runtimes++;
    rk_fork_allow();
    return library;
}

void rk_library_release(struct rk_library *library)
{
    if (!library)
        return;
    rk_fork_hold_off();
    library->runtimes--;
    unlock_and_free_if_unused(library);
}
