/* Contenders that need further processes. Start them while this process has no other thread. */
#ifndef BENCH_PROCESS_H
#define BENCH_PROCESS_H

#include <stddef.h>

/* Zeroed memory that the processes started later share with this one. */
void *allocate_shared(size_t bytes);
void free_shared(void *memory, size_t bytes);

/* Runs `body` in a forked process on that seat. It ends if this one does. */
void start_process_at(int seat, void (*body)(void *), void *argument);

/* Waits until that many children have ended. It fails as soon as one does, since the others may be
 * waiting for that one. */
void join_processes(int count);

#endif
