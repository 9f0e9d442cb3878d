/* Checks of the host that need no GPU. */
#include <errno.h>
#include <numa.h>
#include <numaif.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "checks.h"
#include "finding.h"
#include "io/uring_needs.h"
#include "text.h"
#include "traffic.h"

/* From narrowest to widest. */
static json_t *instruction_sets(void)
{
    json_t *sets = must_have(json_array());
#if defined(__x86_64__)
    json_add(sets, json_string("sse2"));
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        json_add(sets, json_string("avx2"));
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq"))
        json_add(sets, json_string("avx512"));
#elif defined(__aarch64__)
    json_add(sets, json_string("neon"));
#endif
    return sets;
}

void check_cpu(const char *variant, int device)
{
    (void)variant, (void)device;
    json_t *sets = instruction_sets();
    char names[64] = "";
    for (size_t at = 0, length = 0; at < json_array_size(sets); at++)
        length += (size_t)snprintf(names + length, sizeof names - length, " %s",
                                   json_string_value(json_array_get(sets, at)));
    cpu_set_t allowed;
    int cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                   ? CPU_COUNT(&allowed)
                   : (int)sysconf(_SC_NPROCESSORS_ONLN);
    json_t *facts = json_pack("{s:i, s:o}", "cpus", cpus, "instruction_sets", sets);

    /* What rk makes of them is best asked of rk. */
    rk_runtime *runtime;
    rk_runtime_stats stats = { .size = sizeof stats };
    if (traffic_runtime_open(&(rk_runtime_opts){ .backend = RK_BACKEND_SIMD }, &runtime) != 0 ||
        rk_get_runtime_stats(runtime, &stats) != 0 || rk_close(runtime) != 0)
        conclude(VERDICT_PROBLEM, facts, "do as the message says, and see the checks below",
                 "rk does not start on SIMD workers: %s", rk_last_error());
    json_merge(facts,
               json_pack("{s:o, s:i}", "isa", json_text(stats.isa), "workers", (int)stats.workers));
    conclude(cpus > 1 ? VERDICT_OK : VERDICT_WARNING, facts,
             cpus > 1 ? NULL : "allow a second CPU, or a worker and its sender must take turns",
             "CPUs: %d; instruction sets:%s; rk uses %s; workers: up to %u", cpus, names, stats.isa,
             stats.workers);
}

void check_numa(const char *variant, int device)
{
    (void)variant, (void)device;
    size_t size = (size_t)getpagesize();
    void *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    must_have(page == MAP_FAILED ? NULL : page);
    announce_step("get_mempolicy and mbind");
    bool allowed = get_mempolicy(NULL, NULL, 0, NULL, 0) == 0 &&
                   mbind(page, size, MPOL_DEFAULT, NULL, 0, 0) == 0;
    int error = errno, nodes = numa_num_configured_nodes();
    json_t *facts = json_pack("{s:b, s:o}", "allowed", allowed, "nodes",
                              nodes > 0 ? json_integer(nodes) : json_null());
    if (allowed)
        conclude(VERDICT_OK, facts, NULL, "nodes: %d; rings can be placed", nodes);
    if (nodes <= 1)
        conclude(VERDICT_OK, facts, NULL,
                 "NUMA calls are refused (%s), which costs nothing with one node", strerror(error));
    conclude(VERDICT_WARNING, facts,
             "allow mbind and get_mempolicy (in Docker, --cap-add SYS_NICE), or keep the program "
             "on the GPU's node with taskset",
             "NUMA calls are refused (%s), so rings may lie on the wrong one of %d nodes",
             strerror(error), nodes);
}

void check_io_uring(const char *variant, int device)
{
    (void)variant, (void)device;
    struct io_uring_params params = { .flags = RK_URING_FLAGS };
    announce_step("io_uring_setup");
    int error = syscall(SYS_io_uring_setup, 4, &params) < 0 ? errno : 0;
    json_t *facts = json_pack("{s:b}", "available", error == 0);
    if (error == 0)
        conclude(VERDICT_OK, facts, NULL, "available");
    conclude(VERDICT_WARNING, facts, rk_uring_remedy(error),
             "not available (%s); actors and rings do not need it", strerror(error));
}

void check_shared_memory(const char *variant, int device)
{
    (void)variant, (void)device;
    enum { LEAST_ROOM = 16 << 10, AMPLE_ROOM = 8 << 20 }; /* for 8 actors, and for 4096 */
    const char *folder = getenv("RK_STATS_DIR");
    if (!folder || !*folder)
        folder = "/dev/shm";
    json_t *facts = json_pack("{s:o}", "folder", json_text(folder));
    struct statvfs disk;
    if (statvfs(folder, &disk) != 0 || access(folder, W_OK | X_OK) != 0)
        conclude(VERDICT_PROBLEM, facts,
                 "mount a writable tmpfs there, or set RK_STATS_DIR to another folder",
                 "stats files cannot be made in %s: %s", folder, strerror(errno));
    if (disk.f_blocks == 0)
        conclude(VERDICT_OK, facts, NULL, "%s has no size limit", folder);

    uint64_t room = (uint64_t)disk.f_bavail * disk.f_frsize;
    json_put(facts, "free_bytes", json_count(room));
    enum verdict verdict = room < LEAST_ROOM   ? VERDICT_PROBLEM
                           : room < AMPLE_ROOM ? VERDICT_WARNING
                                               : VERDICT_OK;
    conclude(verdict, facts,
             verdict == VERDICT_OK ? NULL
                                   : "free room there, enlarge it (in Docker, --shm-size), or set "
                                     "RK_STATS_DIR to another folder",
             "%s free in %s, for stats files", bytes_figure((double)room).text, folder);
}

static bool is_set_to(const char *name, const char *value)
{
    const char *text = getenv(name);
    return text && strcmp(text, value) == 0;
}

bool is_backend_demanded(const char *name)
{
    return is_set_to("RK_BACKEND", name);
}

void check_environment(const char *variant, int device)
{
    (void)variant, (void)device;
    static const char *const names[] = {
        "RK_BACKEND",           "RK_ISA",
        "RK_RESIDENCY",         "CUDA_VISIBLE_DEVICES",
        "CUDA_LAUNCH_BLOCKING", "CUDA_DEVICE_WAITS_ON_EXCEPTION",
        "CUDA_MODULE_LOADING",  "CUDA_DEVICE_MAX_CONNECTIONS",
    };
    json_t *facts = must_have(json_object());
    char *set = format_text("%s", "");
    for (size_t at = 0; at < sizeof names / sizeof *names; at++) {
        const char *value = getenv(names[at]);
        if (!value)
            continue;
        json_put(facts, names[at], *value ? json_text(value) : json_string(""));
        char *longer = format_text("%s%s%s=%s", set, *set ? " " : "", names[at], value);
        free(set);
        set = longer;
    }
    const char *backend = getenv("RK_BACKEND");
    if (backend && *backend && !is_backend_demanded("auto") && !is_backend_demanded("cuda") &&
        !is_backend_demanded("opencl") && !is_backend_demanded("simd"))
        conclude(VERDICT_PROBLEM, facts, "set RK_BACKEND to auto, cuda, opencl or simd",
                 "%s: there is no such back end", set);
    if (is_set_to("CUDA_LAUNCH_BLOCKING", "1"))
        conclude(VERDICT_WARNING, facts, "unset CUDA_LAUNCH_BLOCKING",
                 "%s: a launch that blocks cannot start a persistent kernel", set);
    if (is_set_to("CUDA_DEVICE_WAITS_ON_EXCEPTION", "1"))
        conclude(VERDICT_WARNING, facts, "unset CUDA_DEVICE_WAITS_ON_EXCEPTION",
                 "%s: a GPU fault would halt the program until a debugger attaches", set);
    conclude(VERDICT_OK, facts, NULL, "%s", *set ? set : "no variable overrides rk or CUDA");
}
