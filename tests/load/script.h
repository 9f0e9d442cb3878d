/* The params of an actor that stands in for a workload. */
#ifndef TESTS_LOAD_SCRIPT_H
#define TESTS_LOAD_SCRIPT_H

#include <stdint.h>

struct script {
    int64_t sleep_ns;
    uint64_t wrong_every; /* of a shard's replies; 0 for none */
};

#endif
