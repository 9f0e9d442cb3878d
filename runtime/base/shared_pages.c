#include "base/shared_pages.h"
#include "base/error.h"
#include "base/pages.h"
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static int map(int fd, size_t bytes, int protection, void **pages)
{
    void *mapped = mmap(NULL, bytes, protection, MAP_SHARED, fd, 0);
    if (mapped == MAP_FAILED)
        return rk_fail_errno("cannot map %zu bytes of shared memory", bytes);
    int status = rk_pages_bequeath(mapped, bytes, false);
    if (status)
        rk_pages_unmap(mapped, bytes);
    else
        *pages = mapped;
    return status;
}

int rk_shared_pages_make(size_t bytes, int *fd, void **pages)
{
    int made = memfd_create("rk", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (made < 0)
        return rk_fail_errno("cannot make shared memory");
    int status = ftruncate(made, (off_t)bytes) ||
                         fcntl(made, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)
                     ? rk_fail_errno("cannot make %zu bytes of shared memory", bytes)
                     : map(made, bytes, PROT_READ | PROT_WRITE, pages);
    if (status)
        (void)close(made); /* it holds nothing yet */
    else
        *fd = made;
    return status;
}

int rk_shared_pages_map(int fd, size_t bytes, void **pages)
{
    struct stat file;
    if (fstat(fd, &file))
        return rk_fail_errno("cannot tell the size of shared memory");
    if ((size_t)file.st_size < bytes)
        return rk_fail(-EPROTO, "the shared memory has %lld bytes, and not %zu",
                       (long long)file.st_size, bytes);
    return map(fd, bytes, PROT_READ, pages);
}

int rk_shared_pages_allow_writes(void *pages, size_t bytes)
{
    if (!mprotect(pages, bytes, PROT_READ | PROT_WRITE))
        return 0;
    return rk_fail_errno("cannot make %zu bytes of shared memory writable", bytes);
}

void rk_shared_pages_touch(const void *pages, size_t bytes)
{
    const size_t page = (size_t)getpagesize();
    for (size_t at = 0; at < bytes; at += page) /* relaxed: the value is not used */
        (void)__atomic_load_n((const volatile char *)pages + at, __ATOMIC_RELAXED);
}
