#include "attached.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "text.h"

static int compare(const void *left, const void *right)
{
    const struct attached *a = left, *b = right;
    if (a->pid != b->pid)
        return a->pid < b->pid ? -1 : 1;
    return (a->link > b->link) - (a->link < b->link);
}

struct attached *attached_list(const struct surveyed *found, size_t *count)
{
    struct attached *list = must_have(calloc((size_t)found->runtime.links + 1, sizeof *list));
    rk_link_stats link = { .size = sizeof link };
    *count = 0;
    for (size_t at = 0; at < found->runtime.links && !rk_stats_link(found->stats, at, &link);
         at++) {
        if (!link.pid)
            continue;
        const bool sends = link.from == RK_NO_ACTOR;
        const uint32_t actor = sends ? link.to : link.from;
        struct attached *handle = &list[(*count)++];
        *handle = (struct attached){
            .pid = link.pid,
            .actor = actor < found->runtime.actors ? found->actors[actor].name : "",
            .kind = sends ? "sender" : "receiver",
            .port = sends ? link.to_port : link.from_port,
            .link = at,
        };
        memcpy(handle->name, link.name, sizeof handle->name);
    }
    qsort(list, *count, sizeof *list, compare);
    return list;
}
