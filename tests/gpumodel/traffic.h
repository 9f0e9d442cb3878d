/* The messages of each case, sent through rk's public calls, and the checks of their replies. */
#ifndef GPUMODEL_TRAFFIC_H
#define GPUMODEL_TRAFFIC_H

#include <rk/rk.h>

#include "host.h"
#include "random_weights.h"

enum { KEYS = 100000, LONGEST_BURST = 512 };

extern struct ends {
    rk_sender *sender;
    rk_receiver *receiver;
    uint64_t stages; /* each adds one to a message's words */
} ends;

extern const struct traffic lone_messages, lone_sums, message_bursts, sum_bursts, large_messages,
    lstm_steps;

/* Forgets the state that the checks have built up. */
void reset_traffic(void);

const lstm_weights *lstm_test_weights(void);

/* Ends the program if an rk call has failed. */
void must(int status);

#endif
