/* Serving metrics over HTTP. */
#ifndef RKCTL_METRICS_SERVE_H
#define RKCTL_METRICS_SERVE_H

#include <netdb.h>

#include "scrape.h"

/* Reads [ADDR:]PORT, and asks no name server. NULL if it is not that; else freeaddrinfo() it. */
struct addrinfo *parse_listen_address(const char *text);

/* Prints the URL, and answers until SIGINT or SIGTERM. Returns the exit code. */
int serve(const struct addrinfo *address, struct scraper *scraper);

#endif
