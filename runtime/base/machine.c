#include "base/machine.h"

#include <ctype.h>
#include <numa.h>
#include <numaif.h>
#include <rk/runtime.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/pages.h"
#include "device/base.h"

/* libnuma's parser prints its complaints, and the library must not. */
static int parse_cpus(const char *list, cpu_set_t *cpus)
{
    CPU_ZERO(cpus);
    for (const char *at = list; isdigit((unsigned char)*at);) {
        char *end;
        unsigned long first = strtoul(at, &end, 10), last = first;
        if (*end == '-' && isdigit((unsigned char)end[1]))
            last = strtoul(end + 1, &end, 10);
        if (first > last || last >= CPU_SETSIZE || (*end && *end != ','))
            break;
        while (first <= last)
            CPU_SET(first++, cpus);
        if (!*end)
            return 0;
        at = end + 1;
    }
    return rk_fail(-EINVAL, "cpus is '%s'; write a list such as 2,4-7, with numbers below %d", list,
                   CPU_SETSIZE);
}

static int nth_cpu(const cpu_set_t *cpus, uint32_t index)
{
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, cpus) && index-- == 0)
            return cpu;
    return 0;
}

static void choose_node(struct rk_machine *machine)
{
    machine->numa_node = RK_ANY_NODE;
    CPU_ZERO(&machine->near);
    /* Some versions of libnuma take a denied call for a working one. */
    if (get_mempolicy(NULL, NULL, 0, NULL, 0) || numa_available() < 0) {
        machine->note = "NUMA calls are denied or missing, so memory and workers are not placed "
                        "(in a container, add the capability SYS_NICE)";
        return;
    }
    if (numa_max_node() < 1)
        return;
    int home = machine->pinned ? nth_cpu(&machine->allowed, 0) : sched_getcpu();
    machine->numa_node = RK_MAX(numa_node_of_cpu(home), RK_ANY_NODE);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &machine->allowed) && numa_node_of_cpu(cpu) == machine->numa_node)
            CPU_SET(cpu, &machine->near);
}

int rk_machine_probe(const char *cpus, struct rk_machine *machine)
{
    *machine = (struct rk_machine){ .pinned = cpus };
    if (cpus) {
        int status = parse_cpus(cpus, &machine->allowed);
        if (status)
            return status;
    } else if (sched_getaffinity(0, sizeof machine->allowed, &machine->allowed)) {
        return rk_fail_errno("cannot read the CPU affinity; name the CPUs in rk_runtime_opts.cpus");
    }
    uint32_t quota = rk_cgroup_cpus("/proc/self/cgroup", "/sys/fs/cgroup");
    machine->usable = (uint32_t)CPU_COUNT(&machine->allowed);
    if (quota && !cpus)
        machine->usable = RK_MIN(machine->usable, quota);
    choose_node(machine);
    return 0;
}

uint32_t rk_usable_cpus(void)
{
    struct rk_machine machine;
    return rk_machine_probe(NULL, &machine) ? 1 : machine.usable;
}

/* By default no worker is pinned to one CPU, as two programs would pick the same one. */
bool rk_machine_worker_cpus(const struct rk_machine *machine, uint32_t index, cpu_set_t *cpus)
{
    if (machine->pinned) {
        CPU_ZERO(cpus);
        CPU_SET(nth_cpu(&machine->allowed, index % machine->usable), cpus);
        return true;
    }
    *cpus = machine->near;
    return index + 1 < (uint32_t)CPU_COUNT(cpus);
}
