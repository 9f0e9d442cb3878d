/* Facts about the machine that the figures belong to. */
#ifndef BENCH_MACHINE_H
#define BENCH_MACHINE_H

#include <jansson.h>

json_t *describe_machine(void);

#endif
