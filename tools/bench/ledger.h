/* An actor with much state, and a message that faults the GPU and not the CPU. */
#ifndef BENCH_LEDGER_H
#define BENCH_LEDGER_H

#include <stdint.h>

enum { ACCOUNT_BYTES = 1024, FAULTING_AMOUNT = 0 };

typedef struct account {
    uint64_t balance;
    char rest[ACCOUNT_BYTES - sizeof(uint64_t)];
} account;

#endif
