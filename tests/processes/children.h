/* Child processes, and the stats folder through which they find a test's runtime. */
#ifndef PROCESSES_CHILDREN_H
#define PROCESSES_CHILDREN_H

#include <sys/types.h>

#include "processes/regions.h"
#include "processes/writing.h"
#include "support/support.h"

void make_stats_folder(void);
void remove_stats_folder(void);

#define PROCESS_SUITE(name) TestSuite(name, .init = make_stats_folder, .fini = remove_stats_folder)

/* Skips the test unless it runs on the simulated GPU. */
void require_both_backends(void);

/* `input` becomes its standard input. `argument` may be NULL. */
pid_t spawn_child(const char *program, const char *argument, int input);

/* Its exit status, or the negative number of the signal that ended it. */
enum { STILL_RUNNING = 256 };
int poll_child(pid_t child);
int await_child(pid_t child);
void kill_child(pid_t child);

/* A process's open descriptors, and its mappings whose line holds `words`. */
int count_descriptors(pid_t process);
int count_mappings(pid_t process, const char *words);

/* How many clients a test starts: the environment variable's value, or else the back end's usual
 * number. A sanitizer makes each start slow, so under one that is the simulator's. */
uint64_t count_clients(const char *variable, uint64_t on_simd, uint64_t on_simulator);

#endif
