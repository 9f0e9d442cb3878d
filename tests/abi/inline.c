/* Calls that compiled without a warning before rk_send() and rk_recv() were inline. */
#include <rk/rk.h>

int echo(rk_sender *sender, rk_receiver *receiver, uint64_t value)
{
    return rk_send(sender, 0, &value, sizeof value, 0) || rk_send(sender, 0, NULL, 0, 0) ||
           rk_recv(receiver, &value, sizeof value, NULL, 0) || rk_recv(receiver, NULL, 0, NULL, 0);
}

#ifdef __x86_64__
__attribute__((target("arch=haswell"))) int echo_on_haswell(rk_sender *sender,
                                                            rk_receiver *receiver, uint64_t value)
{
    return rk_send(sender, 0, &value, sizeof value, 0) ||
           rk_recv(receiver, &value, sizeof value, NULL, 0);
}
#endif

int has_value(void);
uint64_t next_value(void);

/* The actor reads the value only if the key says that there is one. */
int send_optional(rk_sender *sender)
{
    uint64_t key = 0, value;
    if (has_value()) {
        key = 1;
        value = next_value();
    }
    return rk_send(sender, key, &value, sizeof value, 0);
}
