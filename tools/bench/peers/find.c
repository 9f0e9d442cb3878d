#include <dlfcn.h>

#include "harness/build_folder.h"
#include "harness/fail.h"
#include "peers/peers.h"

/* There is no module where the build found no peer, nor in the GPU kit. */
round_fn *find_peer_in(const char *module, const char *function)
{
    char path[PATH_MAX];
    if (settings.alone || !find_in_build(path, "lib", module))
        return NULL;
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        fail("cannot load the peers: %s; build again", dlerror());
    return (round_fn *)dlsym(library, function);
}

round_fn *find_peer(const char *function)
{
    return find_peer_in("rk-bench-peers.so", function);
}
