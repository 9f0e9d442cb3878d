/* RouDi, the daemon that owns iceoryx's shared memory and connects its processes. */
#ifndef BENCH_ROUDI_H
#define BENCH_ROUDI_H

#include <stdbool.h>

/* False if it is not installed or does not start, as when the machine already has one. No client
 * may then be run: it would join a daemon that is somebody else's. */
bool start_roudi(void);
void end_roudi(void);

#endif
