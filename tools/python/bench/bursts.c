/* The peer of map(): what a C program does to pass an array through an actor, in bursts. */
#include <rk/rk.h>
#include <string.h>

int pass_in_bursts(rk_sender *sender, rk_receiver *receiver, const char *inputs, size_t in_size,
                   char *outputs, size_t count, size_t most)
{
    int status = 0;
    for (size_t sent = 0, received = 0; !status && received < count;) {
        void *room;
        size_t reserved = 0;
        rk_burst burst;
        if (sent < count)
            status =
                rk_reserve(sender, count - sent < most ? count - sent : most, &room, &reserved, 0);
        if (reserved) {
            memcpy(room, inputs + sent * in_size, reserved * in_size);
            status = rk_commit(sender, reserved, NULL, NULL);
            sent += reserved;
        } else if ((!status || status == -EAGAIN) &&
                   !(status = rk_peek(receiver, count - received, &burst, 10 * RK_SECOND))) {
            memcpy(outputs + received * burst.stride, burst.messages, burst.count * burst.stride);
            received += burst.count;
            status = rk_release(receiver, burst.count);
        }
    }
    return status;
}
