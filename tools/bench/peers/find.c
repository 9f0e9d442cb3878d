#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "harness/fail.h"
#include "peers/peers.h"

/* NULL where the build found no peer, and in the GPU kit. */
static void *open_module(void)
{
    char program[PATH_MAX] = "", path[PATH_MAX + 32];
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0)
        fail_call("reading /proc/self/exe", errno);
    *strrchr(program, '/') = '\0';
    snprintf(path, sizeof path, "%s/../lib/rk-bench-peers.so", program);
    if (access(path, F_OK))
        return NULL;
    void *module = dlopen(path, RTLD_NOW);
    if (!module)
        fail("cannot load the peers: %s; build again", dlerror());
    return module;
}

round_fn *find_peer(const char *function)
{
    static void *module;
    if (!module && !settings.alone)
        module = open_module();
    return module ? (round_fn *)dlsym(module, function) : NULL;
}
