/* Senders and receivers on a runtime in another process of the same user; see docs/streams.md.
 *
 * They are ordinary handles, whose rings are shared memory. This process needs no module and no
 * GPU. Attaching waits for the runtime's rk_start().
 *
 * It has the errors of rk/control.h, those of opening a handle, and:
 *   -EPROTOTYPE    the port has another type
 *   -ENOTCONN      the runtime did not start in time
 *   -EOPNOTSUPP    the actor is on a GPU whose driver will not pin shared memory
 *
 * Later calls on the handle can also give:
 *   -ECONNRESET    the runtime's process has died
 *   -ESHUTDOWN     the runtime is closing, or has closed
 *   -EPROTO        this process wrote over the handle's rings, and the runtime has cut it off
 *   -ECONNABORTED  this receiver kept the runtime from closing, and has missed outputs */
#ifndef RK_ATTACH_H
#define RK_ATTACH_H

#include "receiver.h"
#include "sender.h"

/* The two arguments `type` and `type_size`, for a type spelt as in the actor's declaration. */
#define RK_TYPE(Type) #Type, sizeof(Type)

/* Closing such a sender does not end the actor's stream. rk_sender_close() fails if some of its
 * messages may never be handled, and frees it all the same. */
RK_API int rk_sender_attach(const char *runtime, const char *actor, const char *type,
                            size_t type_size, const rk_sender_opts *opts, rk_sender **sender,
                            int64_t timeout_ns);

/* opts->replies_to may be a sender that is attached to the same runtime. */
RK_API int rk_receiver_attach(const char *runtime, const char *actor, const char *type,
                              size_t type_size, const rk_receiver_opts *opts,
                              rk_receiver **receiver, int64_t timeout_ns);

typedef struct rk_port_type {
    size_t size;
    size_t bytes; /* of one message */
    char name[RK_TEXT_SIZE];
} rk_port_type;

/* For a program that takes any type. Set type->size first. */
RK_API int rk_input_type(const char *runtime, const char *actor, uint32_t port, rk_port_type *type,
                         int64_t timeout_ns);
RK_API int rk_output_type(const char *runtime, const char *actor, uint32_t port, rk_port_type *type,
                          int64_t timeout_ns);

#endif
