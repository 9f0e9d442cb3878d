/* A worker's state. One thread uses it, but for `stopping` and `counts`. */
#ifndef RK_NATS_WORKER_H
#define RK_NATS_WORKER_H

#include <errno.h>
#include <inttypes.h>
#include <rk/nats.h>
#include <rk/rk.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

#include "input.h"
#include "output.h"
#include "segment.h"
#include "session.h"
#include "watermark.h"

#define MILLISECOND INT64_C(1000000)
#define SECOND (1000 * MILLISECOND)

enum { MAX_SERVERS = 16 };

struct rk_nats {
    rk_nats_opts opts; /* its strings are our own */
    char *servers[MAX_SERVERS];
    unsigned server_count;

    rk_runtime *runtime;
    rk_actor *last;
    rk_sender *sender;
    rk_receiver *receiver;

    struct session session;
    struct input input;
    struct output output;
    struct watermark watermark; /* these two only with RK_NATS_EVENT_TIME */
    struct segment segment;
    char id[ID_SIZE]; /* names this worker in its outputs and consumers */

    bool has_run;
    bool has_place;    /* it is known where in the input stream this history is */
    bool has_snapshot; /* on disk, with the input's position and the output's horizon below */
    uint64_t saved_position, saved_horizon;
    int64_t failing_since; /* or 0 */
    char failures[512];    /* what drains have said of failed messages, or "" */

    atomic_bool stopping;
    struct {
        _Atomic uint64_t inputs, bad_inputs, stored, skipped, resent, rounds, snapshots;
        _Atomic uint64_t snapshot_sequence, connections, losses, late_inputs;
    } counts;
};

static inline bool has_event_time(const rk_nats *worker)
{
    return worker->opts.flags & RK_NATS_EVENT_TIME;
}

/* Sets the sentence of rk_last_error(). */
__attribute__((format(printf, 1, 2))) void explain(const char *format, ...);
#define fail(status, ...) (explain(__VA_ARGS__), (status))

/* For a loss that has just been explained: 0 with RK_NATS_ACCEPT_LOSS, or else `status`. */
int tolerate(rk_nats *worker, int status);

/* 0, or -ECANCELED after rk_interrupt(). */
int check_interrupt(const rk_nats *worker);

/* FNV-1a. Its results are stored in streams and snapshots, so it may never change. */
static inline uint64_t hash_word(uint64_t hash, uint64_t word)
{
    for (int byte = 0; byte < 8; byte++, word >>= 8)
        hash = (hash ^ (word & 0xff)) * UINT64_C(0x100000001b3);
    return hash;
}

static inline uint64_t hash_bytes(uint64_t hash, const char *bytes, size_t length)
{
    for (size_t at = 0; at < length; at++)
        hash = hash_word(hash, (unsigned char)bytes[at]);
    return hash;
}

static inline uint64_t hash_text(const char *text)
{
    return hash_bytes(1, text, strlen(text));
}

/* Reads a decimal number, and moves past it. */
bool read_number(const char **text, uint64_t *number);

/* Reads `count` of them, with one space between each two. */
bool read_numbers(const char **text, uint64_t *numbers, size_t count);

#endif
