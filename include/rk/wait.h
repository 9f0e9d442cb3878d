/* Waiting for several senders and receivers at once.
 *
 * A thread that blocks in rk_send() while it has outputs to read can wait for ever: the unread
 * outputs hold the actor back. Such a thread makes its calls with a timeout of 0, and waits here:
 *
 *   while ((status = rk_send(sender, key, &message, sizeof message, 0)) == -EAGAIN) {
 *       read_outputs_until_eagain(receiver);
 *       if ((status = rk_wait_any(&sender, 1, &receiver, 1, RK_FOREVER)) < 0)
 *           break;
 *   } */
#ifndef RK_WAIT_H
#define RK_WAIT_H

#include "base.h"

/* Returns 0 once one of the senders has room for a message, one of the receivers has something to
 * report, or one of them would give an error; it takes nothing. The call that follows may still
 * give -EAGAIN. NULL entries are passed over, so put NULL in the place of a receiver that has ended
 * and of a sender that has nothing to send. A sender needs room in every shard of its actor.
 *
 * The handles must be this thread's, and may be of several runtimes. It spins for the longest of
 * their `spin_ns`, and needs descriptors only if one of them is attached to another process.
 * -EINVAL: there is no handle. */
RK_API int rk_wait_any(rk_sender *const *senders, size_t sender_count,
                       rk_receiver *const *receivers, size_t receiver_count, int64_t timeout_ns);

#endif
