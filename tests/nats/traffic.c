#include "traffic.h"

#include <inttypes.h>
#include <rk/nats.h>

static uint64_t amount_of(uint64_t input)
{
    return input * input + 7;
}

void publish_timed(const char *subject, const void *data, int length, uint64_t key, uint64_t time,
                   bool is_last)
{
    natsMsg *message;
    MUST_NATS(natsMsg_Create(&message, subject, NULL, data, length));
    MUST_NATS(natsMsgHeader_Set(message, RK_NATS_KEY_HEADER, format("%" PRIu64, key)));
    MUST_NATS(natsMsgHeader_Set(message, RK_NATS_TIME_HEADER, format("%" PRIu64, time)));
    MUST_NATS(is_last ? js_PublishMsg(NULL, server.jetstream, message, NULL, NULL)
                      : natsConnection_PublishMsg(server.connection, message));
    natsMsg_Destroy(message);
}

void publish_inputs(uint64_t first, uint64_t end, unsigned partitions)
{
    for (uint64_t input = first; input < end; input++) {
        uint64_t amount = amount_of(input), key = input % KEYS;
        publish_timed(format("in.%" PRIu64, key % partitions), &amount, sizeof amount, key,
                      input + 1, input + 1 == end);
    }
}

void publish_raw(const char *subject, const void *data, int length, const char *key)
{
    natsMsg *message;
    MUST_NATS(natsMsg_Create(&message, subject, NULL, data, length));
    if (key)
        MUST_NATS(natsMsgHeader_Set(message, RK_NATS_KEY_HEADER, key));
    MUST_NATS(js_PublishMsg(NULL, server.jetstream, message, NULL, NULL));
    natsMsg_Destroy(message);
}

static uint64_t header_number(natsMsg *message, const char *name)
{
    const char *text;
    MUST_NATS(natsMsgHeader_Get(message, name, &text));
    return strtoull(text, NULL, 10);
}

struct stored *read_outputs(const char *stream, const char *subject, size_t *count)
{
    static int readers;
    const char *name = format("reader-%d", ++readers);
    natsSubscription *subscription;
    *count = count_on_subject(stream, subject);
    MUST_NATS(natsConnection_SubscribeSync(&subscription, server.connection, name));
    MUST_NATS(natsSubscription_SetPendingLimits(subscription, -1, -1));
    call_api(
        format("CONSUMER.DURABLE.CREATE.%s.%s", stream, name),
        format("{\"stream_name\":\"%s\", \"config\":{\"durable_name\":\"%s\", "
               "\"deliver_subject\":\"%s\", \"filter_subject\":\"%s\", \"ack_policy\":\"none\"}}",
               stream, name, name, subject));

    struct stored *outputs = keep(calloc(*count + 1, sizeof *outputs));
    for (size_t at = 0; at < *count; at++) {
        natsMsg *message;
        uint64_t total[2];
        MUST_NATS(natsSubscription_NextMsg(&message, subscription, PATIENCE / MILLISECOND));
        MUST_EQUAL(natsMsg_GetDataLength(message), sizeof total);
        memcpy(total, natsMsg_GetData(message), sizeof total);
        outputs[at] =
            (struct stored){ header_number(message, RK_NATS_KEY_HEADER),
                             header_number(message, RK_NATS_TIME_HEADER), total[0], total[1] };
        natsMsg_Destroy(message);
    }
    natsSubscription_Destroy(subscription);
    return outputs;
}

void expect_outputs(uint64_t end, unsigned partition, unsigned partitions)
{
    size_t count, seen = 0;
    const struct stored *outputs = read_outputs("OUT", format("out.%u", partition), &count);
    uint64_t sums[KEYS] = { 0 };
    for (uint64_t input = 0; input < end; input++) {
        uint64_t key = input % KEYS;
        if (key % partitions != partition)
            continue;
        sums[key] += amount_of(input);
        if (seen == count)
            cr_assert_fail("out.%u ends after %zu outputs", partition, count);
        const struct stored *output = &outputs[seen++];
        MUST_EQUAL(output->time, input + 1);
        MUST_EQUAL(output->key, key);
        MUST_EQUAL(output->count, input / KEYS + 1);
        MUST_EQUAL(output->sum, sums[key]);
    }
    MUST_EQUAL(count, seen);
}
