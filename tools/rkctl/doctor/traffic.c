#include "traffic.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "messages.h"

extern const rk_module doctor_actors;

enum { RING_CAPACITY = 7, LONGEST_BURST = 11 };
#define PATIENCE_NS (10 * NS_PER_S)

int traffic_runtime_open(rk_runtime_opts *opts, rk_runtime **runtime)
{
    unsetenv("RK_BACKEND");
    unsetenv("RK_RESIDENCY");
    opts->size = sizeof *opts;
    announce_step("rk_open");
    return rk_open(&doctor_actors, opts, runtime);
}

static bool succeeds(struct traffic *traffic, int status, const char *call)
{
    if (status)
        snprintf(traffic->error, sizeof traffic->error, "%s: %s", call, rk_last_error());
    return status == 0;
}

static bool open_stream(struct traffic *traffic, struct stream *stream, const char *type)
{
    rk_actor_opts actor = { .size = sizeof actor, .keys = 16 };
    rk_sender_opts sender = { .size = sizeof sender, .capacity = RING_CAPACITY };
    rk_receiver_opts receiver = { .size = sizeof receiver, .capacity = RING_CAPACITY };
    return succeeds(traffic, rk_spawn(traffic->runtime, type, &actor, &stream->actor),
                    "rk_spawn") &&
           succeeds(traffic, rk_sender_open(stream->actor, &sender, &stream->sender),
                    "rk_sender_open") &&
           succeeds(traffic, rk_receiver_open(stream->actor, &receiver, &stream->receiver),
                    "rk_receiver_open");
}

bool traffic_open(struct traffic *traffic, rk_runtime_opts *opts)
{
    *traffic = (struct traffic){ .sheets.of_sheets = true };
    if (!succeeds(traffic, traffic_runtime_open(opts, &traffic->runtime), "rk_open"))
        return false;
    announce_step("spawning and starting actors");
    bool started = open_stream(traffic, &traffic->notes, "sum_note") &&
                   open_stream(traffic, &traffic->sheets, "sum_sheet") &&
                   succeeds(traffic, rk_start(traffic->runtime), "rk_start");
    announce_step("sending and receiving");
    return started;
}

/* Returns the length of message `number` in bytes. Some are all zeros, as fresh memory is. */
static size_t compose(const struct stream *stream, uint64_t number, sheet *message)
{
    size_t words = stream->of_sheets ? SHEET_WORDS : number % (NOTE_WORDS + 1);
    for (size_t at = 0; at < words; at++)
        message->words[at] = number % 17 ? CHECKSUM_STEP(number * SHEET_WORDS + at, 0) : 0;
    return words * sizeof(uint64_t);
}

/* Turns the message into its answer. */
static void answer(const struct stream *stream, uint64_t *sum, sheet *message, size_t length)
{
    uint64_t before = *sum;
    *sum = CHECKSUM_STEP(before, stream->of_sheets ? message->words[0] : length);
    for (size_t at = 0; at < length / sizeof(uint64_t); at++) {
        if (stream->of_sheets)
            message->words[at] = CHECKSUM_STEP(before, message->words[at]);
        else
            message->words[at] = *sum = CHECKSUM_STEP(*sum, message->words[at]);
    }
}

static bool receive_one(struct traffic *traffic, struct stream *stream)
{
    sheet got, expected;
    rk_info info = { .size = sizeof info };
    uint64_t key = stream->received % TRAFFIC_KEYS;
    if (!succeeds(traffic, rk_recv(stream->receiver, &got, sizeof got, &info, PATIENCE_NS),
                  "rk_recv"))
        return false;
    size_t length = compose(stream, stream->received, &expected);
    answer(stream, &stream->sums[key], &expected, length);
    if (info.key != key || info.length != length || memcmp(&got, &expected, length) != 0) {
        snprintf(traffic->error, sizeof traffic->error,
                 "answer %" PRIu64 " is WRONG: key %" PRIu64 " and %zu bytes came, for key %" PRIu64
                 " and %zu bytes with a known checksum",
                 stream->received, info.key, info.length, key, length);
        return false;
    }
    stream->received++;
    return true;
}

bool traffic_exchange(struct traffic *traffic, struct stream *stream)
{
    /* Every other burst is a lone message. The longest ones run into a full ring. */
    uint64_t burst = ++stream->bursts % 2 ? 1 : 1 + stream->bursts % LONGEST_BURST;
    for (uint64_t at = 0; at < burst; at++) {
        sheet message;
        size_t length = compose(stream, stream->sent, &message);
        int status = rk_send(stream->sender, stream->sent % TRAFFIC_KEYS, &message, length,
                             at == 0 ? PATIENCE_NS : 0);
        if (status == -EAGAIN)
            break;
        if (!succeeds(traffic, status, "rk_send"))
            return false;
        stream->sent++;
    }
    while (stream->received < stream->sent)
        if (!receive_one(traffic, stream))
            return false;
    return true;
}

bool traffic_count(struct traffic *traffic, rk_actor_stats *stats)
{
    const struct stream *notes = &traffic->notes;
    if (!succeeds(traffic, rk_drain(notes->actor, PATIENCE_NS), "rk_drain") ||
        !succeeds(traffic, rk_get_actor_stats(notes->actor, stats), "rk_get_actor_stats"))
        return false;
    if (stats->block.messages_processed == notes->sent)
        return true;
    snprintf(traffic->error, sizeof traffic->error,
             "the statistics count %" PRIu64 " messages of %" PRIu64,
             stats->block.messages_processed, notes->sent);
    return false;
}

static bool end_stream(struct traffic *traffic, struct stream *stream)
{
    sheet extra;
    if (!succeeds(traffic, rk_sender_close(stream->sender), "rk_sender_close"))
        return false;
    int status = rk_recv(stream->receiver, &extra, sizeof extra, NULL, PATIENCE_NS);
    if (status == 0)
        snprintf(traffic->error, sizeof traffic->error, "more answers came than were asked for");
    else if (status != -ENODATA)
        succeeds(traffic, status, "rk_recv at the end of the stream");
    return status == -ENODATA;
}

bool traffic_close(struct traffic *traffic)
{
    announce_step("ending the streams, and rk_close");
    return end_stream(traffic, &traffic->notes) && end_stream(traffic, &traffic->sheets) &&
           succeeds(traffic, rk_close(traffic->runtime), "rk_close");
}

void traffic_conclude_start(rk_backend backend, int device, enum verdict if_refused,
                            const char *remedy)
{
    struct traffic traffic;
    rk_runtime_opts opts = { .backend = backend, .device = (uint32_t)device };
    bool works = traffic_open(&traffic, &opts) && traffic_exchange(&traffic, &traffic.notes);
    bool opened = traffic.runtime != NULL;
    works = works && traffic_close(&traffic);
    json_t *facts = json_pack("{s:b}", "usable", works);
    if (works)
        conclude(VERDICT_OK, facts, NULL, "usable: rk's kernel starts, answers and leaves");
    conclude(opened ? VERDICT_PROBLEM : if_refused, facts, opened ? REMEDY_REPORT : remedy,
             "not usable: %s", traffic.error);
}
