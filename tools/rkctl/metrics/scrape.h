/* Turning stats files and device readings into metrics. */
#ifndef RKCTL_METRICS_SCRAPE_H
#define RKCTL_METRICS_SCRAPE_H

#include <rk/monitor.h>
#include <stdbool.h>

#include "page.h"

struct scraper {
    const char *name;    /* of the one runtime to show, or NULL for all */
    rk_monitor *monitor; /* may be NULL */
    bool complains;      /* says on stderr what it cannot read */
};

/* Returns the page for the caller to free. What cannot be read shows on it. */
char *scrape(const struct scraper *scraper);

/* One copy of a live runtime's figures. */
struct copy {
    const rk_stats *stats;
    rk_runtime_stats runtime;
    rk_actor_stats *actors;
    rk_link_stats *links;
    bool is_fresh; /* so that figures "of the last second" are that */
};

void put_actors(const struct series *runtime, const struct copy *copy);
void put_links(const struct series *runtime, const struct copy *copy);
void put_kernels(const struct series *runtime, const rk_stats *stats);
void put_devices(const struct series *machine, rk_monitor *monitor);

#endif
