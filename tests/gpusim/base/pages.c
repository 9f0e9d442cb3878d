#include "base/pages.h"

#include <sys/mman.h>

/* Only there in a program that has LeakSanitizer. */
// NOLINTNEXTLINE(bugprone-reserved-identifier)
void __lsan_register_root_region(const void *start, size_t size) __attribute__((weak));

#define HUGE_PAGE ((size_t)2 << 20)

void *page_take(void)
{
    static char *next, *end;
    if (next == end) {
        char *area =
            mmap(NULL, 2 * HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (area == MAP_FAILED)
            die("out of memory");
        next = area + -(uintptr_t)area % HUGE_PAGE;
        end = next + HUGE_PAGE;
        /* It is only slower if this is refused. */
        (void)madvise(next, HUGE_PAGE, MADV_HUGEPAGE);
        if (__lsan_register_root_region) /* the tables point to the heap */
            __lsan_register_root_region(next, HUGE_PAGE);
    }
    next += PAGE_SIZE_OF_TABLES;
    return next - PAGE_SIZE_OF_TABLES;
}
