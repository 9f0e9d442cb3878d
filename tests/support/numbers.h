/* Numbered messages for the actors of number_actors.c, whose every reply can be checked. */
#ifndef TESTS_SUPPORT_NUMBERS_H
#define TESTS_SUPPORT_NUMBERS_H

#include "support/number_types.h"
#include "support/support.h"

extern const rk_module number_module;

static inline numbered make_numbered(uint64_t number)
{
    numbered message = { .number = number };
    fill_payload(message.payload, sizeof message.payload, number);
    return message;
}

static inline bool is_numbered(const numbered *message, uint64_t number)
{
    return message->number == number &&
           is_payload(message->payload, sizeof message->payload, number);
}

static inline int try_number(rk_sender *sender, uint64_t number, int64_t timeout_ns)
{
    numbered message = make_numbered(number);
    return rk_send(sender, 0, &message, sizeof message, timeout_ns);
}

static inline int try_receive(rk_receiver *receiver, int64_t timeout_ns)
{
    numbered message;
    return rk_recv(receiver, &message, sizeof message, NULL, timeout_ns);
}

/* Each of these takes the numbers from `first` up to, and without, `end`. */

static inline void send_numbers(rk_sender *sender, uint64_t first, uint64_t end)
{
    for (uint64_t number = first; number < end; number++)
        MUST(try_number(sender, number, PATIENCE));
}

static inline void expect_numbers(rk_receiver *receiver, uint64_t first, uint64_t end)
{
    for (uint64_t number = first; number < end; number++) {
        numbered message;
        MUST_EQUAL(receive(receiver, &message, sizeof message).length, sizeof message);
        if (!is_numbered(&message, number))
            cr_assert_fail("message %llu is damaged, or came in the place of %llu",
                           (unsigned long long)message.number, (unsigned long long)number);
    }
}

static inline void echo_numbers(const struct rig *rig, uint64_t first, uint64_t end)
{
    for (uint64_t number = first; number < end; number++) {
        send_numbers(rig->sender, number, number + 1);
        expect_numbers(rig->receiver, number, number + 1);
    }
}

/* For the actor "dawdle", which answers after this long. */
static inline void send_delay(rk_sender *sender, int64_t ns)
{
    MUST(rk_send(sender, 0, &ns, sizeof ns, PATIENCE));
}

static inline void await_delay(rk_receiver *receiver, int64_t ns)
{
    int64_t answer;
    receive(receiver, &answer, sizeof answer);
    MUST_EQUAL(answer, ns);
}

#endif
