/* The connections to the metrics port, and which of them makes room for a new one. */
#ifndef RKCTL_METRICS_CLIENTS_H
#define RKCTL_METRICS_CLIENTS_H

#include <microhttpd.h>
#include <netinet/in.h>
#include <stdbool.h>

enum { MOST_CLIENTS = 64 };

struct client {
    struct MHD_Connection *connection; /* NULL in a free place */
    struct in6_addr address;           /* or an IPv4 address, and zeros */
    uint64_t number;                   /* in the order of arrival */
    bool has_asked;
};

/* It starts as zeros. One place is kept free, so that a new connection is always let in. */
struct clients {
    struct client places[MOST_CLIENTS + 1];
    uint64_t arrivals;
};

/* For MHD_OPTION_NOTIFY_CONNECTION, with a struct clients. */
void clients_follow(void *context, struct MHD_Connection *connection, void **place,
                    enum MHD_ConnectionNotificationCode event);

void clients_note_request(struct MHD_Connection *connection);

#endif
