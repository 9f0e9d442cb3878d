/* A partition that release 0.1 left behind. The marks, the note and the name are as it made them.
 */
#include <inttypes.h>
#include <rk/snapshot.h>

#include "rig.h"

NATS_SUITE(released);

static const char *const marks[] = { "1 1 1608939332660268145 0 d19bb76ee7a1fe8b",
                                     "2 2 12477685817656318786 0 d19bb76ee7a1fe8b",
                                     "3 3 1183023627333865523 0 d19bb76ee7a1fe8b" };

static void put_back_outputs(void)
{
    natsMsg *outputs[COUNT_OF(marks)];
    for (size_t at = 0; at < COUNT_OF(marks); at++)
        MUST_NATS(js_GetMsg(&outputs[at], server.jetstream, "OUT", at + 1, NULL, NULL));
    replace_stream("OUT", "out.>", "");
    for (size_t at = 0; at < COUNT_OF(marks); at++) {
        MUST_NATS(natsMsgHeader_Set(outputs[at], "Rk-Mark", marks[at]));
        MUST_NATS(natsMsgHeader_Set(outputs[at], "Nats-Msg-Id", format("490ab4b0-%zu", at)));
        MUST_NATS(js_PublishMsg(NULL, server.jetstream, outputs[at], NULL, NULL));
        natsMsg_Destroy(outputs[at]);
    }
}

static void put_back_note(void)
{
    natsMsg *input;
    rk_snapshot *snapshot;
    MUST_NATS(js_GetMsg(&input, server.jetstream, "IN", 2, NULL, NULL));
    const char *note = format("rk-nats 1 0 2 2 %" PRId64 " 2 2 12477685817656318786 in.0 out.0",
                              natsMsg_GetTime(input));
    natsMsg_Destroy(input);
    MUST(rk_snapshot_load("snapshot", &snapshot));
    MUST(rk_snapshot_save(snapshot, "snapshot", note, strlen(note)));
    rk_snapshot_free(snapshot);
}

Test(released, its_outputs_snapshot_and_consumer_are_taken_over)
{
    jsConsumerConfig consumer;
    rk_nats_stats stats;
    start_with_streams();
    publish_inputs(0, 2, 1);
    MUST(catch_up(USUAL, NULL));
    publish_inputs(2, 3, 1);
    MUST(catch_up(PLAN(.nats.snapshot = "second"), NULL));
    put_back_outputs();
    put_back_note();
    MUST_NATS(jsConsumerConfig_Init(&consumer));
    consumer.Durable = "rk-out_0-fb6817aeab4f19b1-490ab4b0";
    consumer.AckPolicy = js_AckAll;
    MUST_NATS(js_AddConsumer(NULL, server.jetstream, "IN", &consumer, NULL, NULL));

    publish_inputs(3, 20, 1);
    MUST(catch_up(USUAL, &stats));
    MUST_EQUAL(stats.inputs, 18);
    MUST_EQUAL(stats.skipped, 1);
    MUST_EQUAL(json_integer_value(json_object_get(call_api("CONSUMER.NAMES.IN", ""), "total")), 1);
    expect_outputs(20, 0, 1);
}

Test(released, one_that_has_stored_nothing_starts_though_other_outputs_have_expired)
{
    static const char note[] = "rk-nats 1 0 0 0 0 0 0 0 in.0 out.0";
    rk_snapshot *snapshot;
    start_with_streams();
    MUST(catch_up(USUAL, NULL));
    MUST(rk_snapshot_load("snapshot", &snapshot));
    MUST(rk_snapshot_save(snapshot, "snapshot", note, strlen(note)));
    rk_snapshot_free(snapshot);
    publish_raw("out.1", "", 0, NULL);
    delete_all("OUT");
    publish_inputs(0, 10, 1);
    MUST(catch_up(USUAL, NULL));
    expect_outputs(10, 0, 1);
}
