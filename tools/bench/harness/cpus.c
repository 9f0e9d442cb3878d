#include "harness/cpus.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "harness/fail.h"

static cpu_set_t allowed;
static int seats[MOST_SEATS], seated;

/* The first number in a topology file, or `otherwise` where the system does not tell. */
static long topology(int cpu, const char *name, long otherwise)
{
    char path[128], line[32];
    snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d/topology/%s", cpu, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return otherwise;
    long value = fgets(line, sizeof line, file) ? strtol(line, NULL, 10) : otherwise;
    fclose(file);
    return value;
}

static bool is_on_node(int cpu, int node)
{
    char path[64];
    snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d/node%d", cpu, node);
    return !access(path, F_OK);
}

/* -1 if the CPU is taken. The worst comes first: half a core, a far one, and CPU 0, which tends to
 * serve the interrupts. */
static int drawbacks(int cpu, int node)
{
    bool shares_core = false, far = node != ANY_NODE && !is_on_node(cpu, node);
    for (int at = 0; at < seated; at++) {
        if (seats[at] == cpu)
            return -1;
        shares_core |= topology(cpu, "thread_siblings_list", cpu) ==
                       topology(seats[at], "thread_siblings_list", seats[at]);
    }
    far |= seated &&
           topology(cpu, "physical_package_id", 0) != topology(seats[0], "physical_package_id", 0);
    return 4 * shares_core + 2 * far + (cpu == 0);
}

void choose_seats(int node)
{
    if (!seated && sched_getaffinity(0, sizeof allowed, &allowed))
        fail_call("sched_getaffinity", errno);
    for (seated = 0; seated < MOST_SEATS && seated < CPU_COUNT(&allowed); seated++) {
        int fewest = -1;
        for (int cpu = 0; cpu < CPU_SETSIZE && fewest; cpu++) {
            int count = CPU_ISSET(cpu, &allowed) ? drawbacks(cpu, node) : -1;
            if (count >= 0 && (fewest < 0 || count < fewest)) {
                fewest = count;
                seats[seated] = cpu;
            }
        }
    }
}

int seat_count(void)
{
    return seated;
}

int cpu_of_seat(int seat)
{
    return seats[seat % seated];
}

const char *other_cpus(void)
{
    static char list[CPU_SETSIZE * sizeof ",1023"];
    int length = 0;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed) && (seated == 1 || cpu != seats[CLIENT_SEAT]))
            length += snprintf(list + length, sizeof list - length, ",%d", cpu);
    return list + 1;
}

int other_cpu_count(void)
{
    return CPU_COUNT(&allowed) - (seated > 1);
}

static cpu_set_t set_of_seat(int seat)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu_of_seat(seat), &set);
    return set;
}

void pin_to_seat(int seat)
{
    cpu_set_t set = set_of_seat(seat);
    if (sched_setaffinity(0, sizeof set, &set))
        fail_call("sched_setaffinity", errno);
}

void unpin(void)
{
    if (sched_setaffinity(0, sizeof allowed, &allowed))
        fail_call("sched_setaffinity", errno);
}

pthread_t start_thread_at(int seat, void *(*body)(void *), void *argument)
{
    pthread_t thread;
    pin_to_seat(seat);
    int code = pthread_create(&thread, NULL, body, argument);
    if (code)
        fail_call("pthread_create", code);
    pin_to_seat(CLIENT_SEAT);
    return thread;
}

void join_thread(pthread_t thread)
{
    int code = pthread_join(thread, NULL);
    if (code)
        fail_call("pthread_join", code);
}
