/* A runtime's clients: the senders and receivers that other processes have attached.
 *
 * One thread listens to their sockets. It passes their wakes on, and notes who has hung up, but it
 * never takes the graph's lock, so no wake waits for a change. The supervisor does the rest. */
#ifndef RK_SUPERVISOR_CLIENTS_CLIENTS_H
#define RK_SUPERVISOR_CLIENTS_CLIENTS_H

#include "endpoint/attachment.h"
#include "graph/link.h"

/* The bits of rk_client.news. */
enum { RK_CLIENT_CLOSED = 1, RK_CLIENT_HUNG_UP = 2 };

struct rk_clients {
    rk_runtime *runtime;
    struct rk_client *first;                      /* those that are served */
    struct rk_client *senders[RK_MAX_ORIGIN + 1]; /* the open ones, by origin */
    uint64_t last_serial;
    int64_t reviewed_at, failed_over_at;
    bool has_news; /* atomic */

    /* Held while a socket is heard, and to take one out of `epoll`. It comes after the graph's. */
    pthread_mutex_t lock;
    int epoll, stop; /* these, `first` and the sockets change only while forks are held off */
    pthread_t thread;
    struct rk_fork_hook fork_hook;
};

/* ---- sockets.c, with the graph's lock ---- */

/* Starts the thread, unless the runtime has had a client before. */
int rk_clients_open(rk_runtime *runtime);

/* The first puts a client on the list. The second also opens it, with a duplicate of `socket`. */
void rk_clients_enlist(struct rk_clients *clients, struct rk_client *client);
int rk_clients_add(struct rk_clients *clients, struct rk_client *client, int socket);

/* Closes its socket, unless that is done; and that, and takes it off the list. */
void rk_clients_hang_up(struct rk_clients *clients, struct rk_client *client);
void rk_clients_remove(struct rk_clients *clients, struct rk_client *client);

/* Does now what the thread is about to do. */
void rk_clients_hear(struct rk_clients *clients);

/* Wakes the shards at the other end of the link, and their watcher. */
void rk_link_wake_shards(const struct rk_link *link);

/* Hangs up on every client, and ends the thread. Accepts a runtime that has had none. */
void rk_clients_close(rk_runtime *runtime);

/* ---- damage.c, with the graph's lock ---- */

/* What an open client has written that none should, or NULL. It notes how far the client has got.
 */
const char *rk_client_inspect(struct rk_link *link, int64_t now);

/* ---- review.c, with the graph's lock ---- */

/* Deals with clients that have closed, died or done damage, if that is due. Returns when it next
 * is. */
int64_t rk_clients_service(rk_runtime *runtime);
void rk_clients_review(struct rk_clients *clients);

/* Closes a client without an event. */
void rk_client_dismiss(struct rk_clients *clients, struct rk_client *client);

/* For rk_close(). The second does the first too, and lets the streams of actors that are held open
 * end. It returns whether there are any. */
void rk_clients_refuse_sends(rk_runtime *runtime);
bool rk_clients_begin_closing(rk_runtime *runtime);

#endif
