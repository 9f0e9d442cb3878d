/* Getting a link for a new sender or receiver, of this process or of another. */
#ifndef RK_ENDPOINT_OPENING_H
#define RK_ENDPOINT_OPENING_H

#include "graph/link.h"

/* Within a change. It takes a spare link if one fits, and else quiesces the actor's engine. `name`
 * may be NULL. `requests` is the link of the sender whose replies a receiver takes, or NULL. */
int rk_open_handle_link(struct rk_link_spec spec, const char *name, struct rk_link *requests,
                        struct rk_link **link);

/* Whether the options of a handle are in range. */
int rk_check_sender_opts(const rk_sender_opts *opts);
int rk_check_receiver_opts(const rk_receiver_opts *opts);

#endif
