/* The metrics of links. Those that a reused name gives the same labels are added up. */
#include <stdlib.h>
#include <string.h>

#include "scrape.h"
#include "text.h"

struct labelled {
    struct series series;
    const rk_link_stats *link;
};

/* `kind` tells a sender or a receiver from an actor of the same name. */
static struct series label(const struct series *runtime, const struct copy *copy,
                           const rk_link_stats *link)
{
    bool from_actor = link->from < copy->runtime.actors, to_actor = link->to < copy->runtime.actors;
    const char *kind = !from_actor ? "sender" : !to_actor ? "receiver" : "connection";
    struct series series = with_label(runtime, "kind", kind);
    series = with_label(&series, "from", from_actor ? copy->actors[link->from].name : link->name);
    if (from_actor)
        series = with_number(&series, "from_port", link->from_port);
    series = with_label(&series, "to", to_actor ? copy->actors[link->to].name : link->name);
    return to_actor ? with_number(&series, "to_port", link->to_port) : series;
}

static int by_labels(const void *one, const void *other)
{
    return strcmp(((const struct labelled *)one)->series.labels,
                  ((const struct labelled *)other)->series.labels);
}

void put_links(const struct series *runtime, const struct copy *copy)
{
    size_t count = copy->runtime.links;
    struct labelled *links = must_have(calloc(count + 1, sizeof *links));
    for (size_t at = 0; at < count; at++)
        links[at] = (struct labelled){ label(runtime, copy, &copy->links[at]), &copy->links[at] };
    qsort(links, count, sizeof *links, by_labels);
    for (size_t first = 0, end = 0; first < count; first = end) {
        rk_link_stats sum = { 0 };
        for (; end < count && by_labels(&links[first], &links[end]) == 0; end++) {
            sum.messages += links[end].link->messages;
            sum.depth += links[end].link->depth;
            sum.capacity += links[end].link->capacity;
        }
        put_count(&links[first].series, FAMILY_link_messages_total, sum.messages);
        put_count(&links[first].series, FAMILY_link_queue_messages, sum.depth);
        put_count(&links[first].series, FAMILY_link_capacity_messages, sum.capacity);
    }
    free(links);
}
