/* The orders that host.c takes, a byte each. It answers each with the int that its call gave. */
#ifndef PROCESSES_HOST_H
#define PROCESSES_HOST_H

/* Those that concern an actor are about "ledger". */
enum order {
    START,
    PAUSE,
    RESUME,
    STOP,
    OPEN_OWN_SENDER,
    CLOSE_OWN_SENDER,
    QUIESCE, /* every engine, which frees the links of closed handles */
    FORK,    /* a child that lives until the test hangs up */
    CLOSE
};

/* Of the actor "spread". */
enum { SHARDS = 3 };

#endif
