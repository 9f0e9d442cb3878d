#include "harness/machine.h"

#include <string.h>

#include "harness/cpus.h"
#include "harness/json.h"
#include "harness/rig.h"
#include "harness/trips.h"

static json_t *cpu_name(void)
{
    char line[256], name[128] = "unknown";
    FILE *file = fopen("/proc/cpuinfo", "re");
    while (file && fgets(line, sizeof line, file))
        if (sscanf(line, "model name : %127[^\n]", name) == 1)
            break;
    if (file)
        fclose(file);
    return json_string(name);
}

json_t *describe_machine(void)
{
    rk_runtime_stats stats = { sizeof stats };
    struct rig rig = open_rig(&bench_actors, 1);
    check_rk(rk_get_runtime_stats(rig.runtime, &stats));
    close_rig(&rig);

    json_t *cpus = made(json_array());
    for (int seat = 0; seat < seat_count(); seat++)
        append(cpus, json_integer(cpu_of_seat(seat)));
    return made(json_pack("{ss so ss so sf}", "rk", rk_version(), "cpu", cpu_name(), "isa",
                          stats.isa, "cpus", cpus, "clock_ns", clock_cost_ns()));
}
