/* The parts of processes-client, a program without a module that follows one script. */
#ifndef PROCESSES_CLIENT_CLIENT_H
#define PROCESSES_CLIENT_CLIENT_H

#include <errno.h>

#include "processes/script.h"
#include "processes/writing.h"

#define MICROSECOND INT64_C(1000)
#define PATIENCE INT64_C(30000000000)

/* Ends the process with the status 1, unless `condition` holds. */
#define CHECK(condition) ((condition) ? (void)0 : give_up(__FILE__, __LINE__, #condition))
_Noreturn void give_up(const char *file, int line, const char *condition);

/* These keep the script's counts of handles. `replies_to` may be NULL. */
rk_sender *attach_sender(struct script *script, uint64_t capacity, uint32_t flags);
rk_receiver *attach_receiver(struct script *script, uint64_t capacity, rk_sender *replies_to);
void close_sender(struct script *script, rk_sender *sender);
void close_receiver(struct script *script, rk_receiver *receiver);

/* Sends one entry or a burst of up to `most`, and adds them to the script's count. */
int send_some(struct script *script, rk_sender *sender, uint64_t most, int64_t timeout_ns);

/* Reads the replies to all that was sent, which must be exact. */
void check_replies(struct script *script, rk_receiver *receiver);

_Noreturn void await_death(void);

void stream_steadily(struct script *script);
void write_entries(struct script *script);
void fork_child(struct script *script);
void die_at_random(struct script *script);
void fuzz_rings(struct script *script);

#endif
