/* The test's streams: IN, of in.>, and OUT. */
#ifndef TESTS_NATS_STREAMS_H
#define TESTS_NATS_STREAMS_H

#include "server.h"

/* A worker publishes in another way for each. */
enum layout {
    SHARED,  /* OUT has out.> */
    BATCHED, /* and allows atomic batches, which only the current server can */
};

#define FOR_EACH_LAYOUT(name) \
    for (enum layout name = SHARED; name <= (uses_current_server() ? BATCHED : SHARED); name++)

/* Makes both streams anew, and removes the snapshots "snapshot" and "second". */
void lay_out(enum layout layout);

/* Starts the server with the SHARED layout. */
void start_with_streams(void);

/* `settings` is "", or more members of the stream's configuration in JSON. */
void replace_stream(const char *name, const char *subject, const char *settings);
void update_stream(const char *name, const char *settings);

/* Waits until a leader takes what the test publishes on the subject. */
void await_stream(const char *subject);
struct node *leader_of(const char *stream);

uint64_t count_stored(const char *stream);
uint64_t count_on_subject(const char *stream, const char *subject);

/* Deletes messages as their expiry would. */
void delete_before(const char *stream, uint64_t sequence);
void delete_all(const char *stream);

#endif
