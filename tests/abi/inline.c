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
