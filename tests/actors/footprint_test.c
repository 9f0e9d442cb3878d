/* What a runtime costs: allocations and memory while it streams, and CPU time while it idles. */
#include <link.h>
#include <stdio.h>
#include <unistd.h>

#include "support/numbers.h"

#if defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define SANITIZED
#endif
#endif
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZED
#endif

/* Allocations count if their caller lies in this range. */
static uintptr_t watched_start, watched_size;
static uint64_t allocations;

#ifndef SANITIZED
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

static void *counted(const void *caller, void *memory)
{
    if ((uintptr_t)caller - watched_start < watched_size)
        __atomic_add_fetch(&allocations, 1, __ATOMIC_RELAXED);
    return memory;
}

#define COUNTED(call) counted(__builtin_return_address(0), call)

void *malloc(size_t size)
{
    return COUNTED(__libc_malloc(size));
}

void *calloc(size_t nmemb, size_t size)
{
    return COUNTED(__libc_calloc(nmemb, size));
}

void *realloc(void *ptr, size_t size)
{
    return COUNTED(__libc_realloc(ptr, size));
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return COUNTED(__libc_memalign(alignment, size));
}

int posix_memalign(void **memptr, size_t alignment, size_t size)
{
    *memptr = COUNTED(__libc_memalign(alignment, size));
    return *memptr ? 0 : ENOMEM;
}
#endif

static void skip_if_sanitized(void)
{
#ifdef SANITIZED
    cr_skip_test("a sanitizer has its own allocator and its own memory");
#endif
}

static int watch_librk(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    if (!strstr(object->dlpi_name, "/librk.so"))
        return 0;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++)
        if (part->p_type == PT_LOAD && part->p_flags & PF_X) {
            watched_start = object->dlpi_addr + part->p_vaddr;
            watched_size = part->p_memsz;
        }
    return 1;
}

/* Rounds of lone messages, runs and bursts. Returns the next number. */
static uint64_t stream(const struct rig *rig, uint64_t number, int rounds)
{
    enum { RUN = 200 };
    while (rounds--) {
        size_t count;
        void *slots;
        rk_burst burst;
        echo_numbers(rig, number, number + 1);
        send_numbers(rig->sender, number + 1, number + RUN);
        expect_numbers(rig->receiver, number + 1, number + RUN);
        MUST(rk_reserve(rig->sender, RUN, &slots, &count, PATIENCE));
        MUST(rk_commit(rig->sender, count, NULL, NULL));
        for (size_t left = count; left; left -= burst.count) {
            MUST(rk_peek(rig->receiver, left, &burst, PATIENCE));
            MUST(rk_release(rig->receiver, burst.count));
        }
        number += RUN + count;
    }
    return number;
}

/* The supervisor allocates for each link once, when it first publishes that. */
static bool links_are_published(const struct rig *rig)
{
    rk_stats *file;
    rk_link_stats second = { .size = sizeof second };
    MUST(rk_stats_read(runtime_stats(rig->runtime).name, &file));
    const int status = rk_stats_link(file, 1, &second);
    rk_stats_free(file);
    return !status;
}

/* The simulated GPU is slow. */
static int many_rounds(void)
{
    return backend_under_test() == RK_BACKEND_SIMD ? 2000 : 20;
}

Test(footprint, nothing_is_allocated_for_a_message_or_a_launch)
{
    skip_if_sanitized();
    if (backend_under_test() == RK_BACKEND_SIMD)
        watched_size = UINTPTR_MAX;
    else
        dl_iterate_phdr(watch_librk, NULL); /* what a driver allocates is its own affair */
    uint64_t before = __atomic_load_n(&allocations, __ATOMIC_RELAXED);
    struct rig rig = open_rig(&number_module, "recount",
                              &(struct rig_opts){ .runtime.lease_ns = 5 * MILLISECOND });
    WAIT_UNTIL(links_are_published(&rig));
    uint64_t next = stream(&rig, 0, 1), warm = __atomic_load_n(&allocations, __ATOMIC_RELAXED);
    stream(&rig, next, many_rounds());
    MUST_EQUAL(__atomic_load_n(&allocations, __ATOMIC_RELAXED) - warm, 0);
    cr_assert_gt(warm, before, "the allocations of rk_open() went uncounted");
    finish_rig(&rig);
}

static long resident_bytes(void)
{
    char line[128] = "", *resident;
    FILE *file = fopen("/proc/self/statm", "re");
    cr_assert(file && fgets(line, sizeof line, file));
    fclose(file);
    (void)strtol(line, &resident, 10);
    return strtol(resident, NULL, 10) * sysconf(_SC_PAGESIZE);
}

Test(footprint, memory_does_not_grow_with_the_stream)
{
    skip_if_sanitized();
    struct rig rig = open_rig(&number_module, "recount", NULL);
    uint64_t next = stream(&rig, 0, many_rounds());
    rk_actor_stats early = actor_stats(rig.actor);
    long before = resident_bytes();
    stream(&rig, next, 2 * many_rounds());
    long growth = resident_bytes() - before;
    rk_actor_stats late = actor_stats(rig.actor);
    MUST_EQUAL(late.host_memory_used, early.host_memory_used);
    MUST_EQUAL(late.gpu_memory_used, early.gpu_memory_used);
    if (!find_in_simulator("gpusim_pause")) /* whose records of accesses are in this process too */
        cr_assert_lt(growth, 512 * 1024, "the process grew by %ld bytes", growth);
    finish_rig(&rig);
}

static int64_t cpu_time(void)
{
    struct timespec used;
    MUST_EQUAL(clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used), 0);
    return used.tv_sec * SECOND + used.tv_nsec;
}

/* One quiet half second is enough: whatever spins or polls would do so in all of them. */
static void check_that_it_idles(const struct rig *rig)
{
    const int64_t span = SECOND / 2;
    int64_t used = span;
    for (int attempt = 0; attempt < 10 && used >= span / 50; attempt++) {
        int64_t before = cpu_time();
        MUST_EQUAL(try_receive(rig->receiver, span), -ETIMEDOUT);
        used = cpu_time() - before;
    }
    cr_assert_lt(used, span / 50, "it used %lld ns in half a second", (long long)used);
}

Test(footprint, an_idle_runtime_uses_under_2_percent_of_a_core)
{
    struct rig rig = open_rig(&number_module, "recount", NULL);
    echo_numbers(&rig, 0, 5);
    check_that_it_idles(&rig);
    echo_numbers(&rig, 5, 10);
    finish_rig(&rig);
}

Test(footprint, so_does_one_that_a_reader_holds_back)
{
    struct rig rig = open_rig(&number_module, "recount", NULL);
    rk_receiver *slow = open_receiver(rig.actor, &(rk_receiver_opts){ .capacity = 2 });
    send_numbers(rig.sender, 0, 5);
    expect_numbers(rig.receiver, 0, 2);
    check_that_it_idles(&rig);
    expect_numbers(slow, 0, 5);
    expect_numbers(rig.receiver, 2, 5);
    finish_rig(&rig);
}
