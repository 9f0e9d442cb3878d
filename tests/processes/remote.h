/* For tests that are clients of a runtime in a child process; see host.c. */
#ifndef PROCESSES_REMOTE_H
#define PROCESSES_REMOTE_H

#include "processes/children.h"
#include "processes/host.h"

struct host {
    pid_t pid;
    int socket;
};

struct host open_unstarted_host(void);
struct host open_host(void);

void give_order(struct host host, enum order order);
int await_answer(struct host host);
void carry_out(struct host host, enum order order);

/* For a host whose runtime is closed; and that, after closing it. */
void dismiss_host(struct host host);
void close_host(struct host host);

/* These take NULL or options whose `size` is left out. */
rk_sender *attach_sender(const char *actor, const rk_sender_opts *given);
rk_receiver *attach_receiver(const char *actor, const rk_receiver_opts *given);

/* The key of the entries below. */
enum { WRITER = 7 };

/* Each takes the numbers from `first` up to, and without, `end`. */
void send_entries(rk_sender *sender, uint64_t first, uint64_t end);
void expect_entries(rk_receiver *receiver, uint64_t first, uint64_t end);

/* Sends from 0 on until the ring is full, and returns how many it took. */
uint64_t fill_ring(rk_sender *sender);

void send_deed(rk_sender *sender, enum deed deed, uint64_t tag);
entry receive_entry(rk_receiver *receiver);
int try_receive(rk_receiver *receiver, int64_t timeout_ns);

/* The output of the end hook after `count` entries, and then the end of the stream. */
void expect_end(rk_receiver *receiver, uint64_t count);

bool is_readable(int fd, int64_t timeout_ns);

/* From the stats file, so up to 100 ms old. A link that is not there has the size 0. */
rk_actor_stats published_actor(const char *name);
rk_link_stats published_link(const char *name);

#endif
