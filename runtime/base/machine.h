/* The CPUs that this process may use. */
#ifndef RK_BASE_MACHINE_H
#define RK_BASE_MACHINE_H

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

struct rk_machine {
    cpu_set_t allowed; /* the affinity mask, or the program's list */
    cpu_set_t near;    /* those of them on numa_node */
    bool pinned;       /* `allowed` is the program's list */
    uint32_t usable;   /* CPUs' worth of time, after the cgroup quota */
    int numa_node;     /* RK_ANY_NODE where there is no choice */
    const char *note;  /* why NUMA placement is off, or NULL */
};

/* `cpus` is a list such as "2,4-7", or NULL. */
int rk_machine_probe(const char *cpus, struct rk_machine *machine);

/* Where worker `index` may run; false for anywhere. */
bool rk_machine_worker_cpus(const struct rk_machine *machine, uint32_t index, cpu_set_t *cpus);

/* The tightest CPU quota over this process's cgroups (v1 or v2), rounded up; 0 for none.
 * `membership` is /proc/self/cgroup and `root` /sys/fs/cgroup. */
uint32_t rk_cgroup_cpus(const char *membership, const char *root);

#endif
