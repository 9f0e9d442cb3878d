/* Lets Criterion start under ThreadSanitizer; rk_add_test links it into such builds only.
 *
 * Criterion maps the memory that it shares with each test at 0x200000000000 + 16 MiB * rand_r().
 * TSan reserves nearly all of that range for itself, so the draw is steered to a part that it
 * leaves to programs: on x86-64, the gap below the lowest address of a PIE. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define DRAW_FOR(address) ((int)((UINT64_C(address) - UINT64_C(0x200000000000)) >> 24))

int rand_r(unsigned *seed)
{
    int (*libc_rand_r)(unsigned *) = (int (*)(unsigned *))dlsym(RTLD_NEXT, "rand_r");
    int draw = libc_rand_r(seed);

    Dl_info caller;
    if (!dladdr(__builtin_return_address(0), &caller) || !strstr(caller.dli_fname, "libcriterion"))
        return draw;
    int first = DRAW_FOR(0x550000000000), end = DRAW_FOR(0x555000000000);
    return first + draw % (end - first);
}
