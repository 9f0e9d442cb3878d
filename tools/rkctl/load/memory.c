#include "memory.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "text.h"

/* What follows the first `label` in a file, to the end of that line; or NULL. The caller frees it.
 */
static char *text_after(const char *path, const char *label)
{
    FILE *file = fopen(path, "re");
    char line[PATH_MAX], *found = NULL;
    while (file && !found && fgets(line, sizeof line, file))
        found = strstr(line, label);
    if (file)
        fclose(file);
    if (!found)
        return NULL;
    found += strlen(label);
    return must_have(strndup(found, strcspn(found, "\n")));
}

static void lower_to_number(uint64_t *bytes, const char *path, const char *label, uint64_t unit)
{
    char *text = text_after(path, label), *end = text;
    uint64_t number = text ? strtoull(text, &end, 10) * unit : 0;
    if (end != text && number < *bytes)
        *bytes = number;
    free(text);
}

static void lower_to_cgroups(uint64_t *bytes, const char *label, const char *root, const char *name)
{
    char *group = text_after("/proc/self/cgroup", label);
    for (char *cut = group ? strchr(group, '\0') : NULL; cut; cut = strrchr(group, '/')) {
        *cut = '\0';
        char *path = format_text("%s%s/%s", root, group, name);
        lower_to_number(bytes, path, "", 1);
        free(path);
    }
    free(group);
}

uint64_t memory_available(void)
{
    struct rlimit limit;
    uint64_t bytes = getrlimit(RLIMIT_AS, &limit) ? UINT64_MAX : limit.rlim_cur;
    lower_to_number(&bytes, "/proc/meminfo", "MemTotal:", 1024 / 2); /* as for make_operands() */
    lower_to_number(&bytes, "/proc/meminfo", "MemAvailable:", 1024);
    lower_to_cgroups(&bytes, "0::", "/sys/fs/cgroup", "memory.max");
    lower_to_cgroups(&bytes, ":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes");
    return bytes;
}
