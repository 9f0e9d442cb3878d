#include "clients.h"

#include <sys/socket.h>

static struct in6_addr address_of(struct MHD_Connection *connection)
{
    struct in6_addr address = { 0 };
    const union MHD_ConnectionInfo *info =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS);
    const void *peer = info ? info->client_addr : NULL;
    if (peer && info->client_addr->sa_family == AF_INET6)
        address = ((const struct sockaddr_in6 *)peer)->sin6_addr;
    else if (peer)
        address.s6_addr32[0] = ((const struct sockaddr_in *)peer)->sin_addr.s_addr;
    return address;
}

static struct client *free_place(struct clients *clients)
{
    for (int at = 0; at <= MOST_CLIENTS; at++)
        if (!clients->places[at].connection)
            return &clients->places[at];
    return NULL;
}

static int count_alike(const struct clients *clients, const struct client *client)
{
    int count = 0;
    for (int at = 0; at <= MOST_CLIENTS; at++)
        count += clients->places[at].has_asked == client->has_asked &&
                 IN6_ARE_ADDR_EQUAL(&clients->places[at].address, &client->address);
    return count;
}

/* Connections are alike if they share an address and are slow in the same way: to ask, or to read.
 * The oldest of the largest such group goes, so that a crowd pushes out only its own members. */
static void make_room(struct clients *clients)
{
    struct client *leaver = clients->places;
    int largest = 0;
    for (struct client *each = clients->places; each <= clients->places + MOST_CLIENTS; each++) {
        int alike = count_alike(clients, each);
        if (alike > largest || (alike == largest && each->number < leaver->number)) {
            leaver = each;
            largest = alike;
        }
    }
    /* libmicrohttpd closes it on seeing this, which fails only if the peer has gone already. */
    const union MHD_ConnectionInfo *info =
        MHD_get_connection_info(leaver->connection, MHD_CONNECTION_INFO_CONNECTION_FD);
    if (info)
        (void)shutdown(info->connect_fd, SHUT_RDWR);
    leaver->connection = NULL;
}

/* A dismissed connection still points at its place, which may be another's by now. */
static bool holds(const struct client *place, const struct MHD_Connection *connection)
{
    return place && place->connection == connection;
}

void clients_follow(void *context, struct MHD_Connection *connection, void **place,
                    enum MHD_ConnectionNotificationCode event)
{
    struct clients *clients = context;
    struct client *client = *place;
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        *place = client = free_place(clients);
        *client = (struct client){ connection, address_of(connection), clients->arrivals++ };
        if (!free_place(clients))
            make_room(clients);
    } else if (holds(client, connection)) {
        client->connection = NULL;
    }
}

void clients_note_request(struct MHD_Connection *connection)
{
    const union MHD_ConnectionInfo *info =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT);
    struct client *client = info ? info->socket_context : NULL;
    if (holds(client, connection))
        client->has_asked = true;
}
