/* A worker keeps within the server's limits, and outlasts refusals that pass. */
#include "rig.h"

NATS_SUITE(limits);

Test(limits, outputs_are_pipelined_where_the_stream_allows_it)
{
    enum { INPUTS = 1000 };
    rk_nats_stats stats;
    start_server();
    FOR_EACH_LAYOUT(layout)
    {
        lay_out(layout);
        publish_inputs(0, INPUTS, 1);
        MUST(catch_up(USUAL, &stats));
        cr_assert(layout == BATCHED ? stats.rounds < INPUTS / 4 : stats.rounds == INPUTS);
        MUST_EQUAL(stats.resent, 0);
        expect_outputs(INPUTS, 0, 1);
    }
}

Test(limits, small_pulls_and_batches_need_no_new_connection)
{
    rk_nats_stats stats;
    server.settings = format("limits { max_request_batch: 10, max_ack_pending: 20%s }",
                             uses_current_server() ? ", batch { max_msgs: 5 }" : "");
    start_server();
    lay_out(uses_current_server() ? BATCHED : SHARED);
    publish_inputs(0, 200, 1);
    MUST(catch_up(PLAN(.nats = { .snapshot_ns = RK_FOREVER, .outage_ns = SECOND }), &stats));
    MUST_EQUAL(stats.connections, 1);
    expect_outputs(200, 0, 1);
}

Test(limits, refusals_that_pass_are_outlasted)
{
    static const struct swap to_the_test = { "HPUB out.0", "HPUB ref.0" };
    const char *errors[] = {
        "\"code\":400,\"err_code\":10164,\"description\":\"wrong last sequence\"",
        "\"code\":409,\"err_code\":10158,\"description\":\"duplicate message id is in process\"",
        "\"code\":429,\"err_code\":10167,\"description\":\"too many requests\"",
        "\"code\":500,\"err_code\":10118,\"description\":\"stream is offline\"",
    };
    struct relay relay;
    struct job job;
    natsSubscription *diverted;
    start_with_streams();
    MUST_NATS(natsConnection_SubscribeSync(&diverted, server.connection, "ref.0"));
    start_relay(&relay, NULL);
    start_job(&job, PLAN(.nats.url = relay.url));
    for (size_t at = 0; at < COUNT_OF(errors); at++) {
        natsMsg *output;
        relay.swap = &to_the_test;
        publish_inputs(at, at + 1, 1);
        MUST_NATS(natsSubscription_NextMsg(&output, diverted, PATIENCE / MILLISECOND));
        relay.swap = NULL;
        MUST_NATS(natsConnection_PublishString(server.connection, natsMsg_GetReply(output),
                                               format("{\"error\":{%s}}", errors[at])));
        natsMsg_Destroy(output);
        await_stored(&job, at + 1);
    }
    MUST(stop_job(&job));
    end_relay(&relay);
    natsSubscription_Destroy(diverted);
    expect_outputs(COUNT_OF(errors), 0, 1);
}

Test(limits, a_deleted_output_is_stored_again_though_the_server_remembers_its_id)
{
    start_with_streams();
    update_stream("OUT", "\"duplicate_window\":120000000000");
    publish_inputs(0, 1, 1);
    MUST(catch_up(USUAL, NULL));
    delete_all("OUT");
    MUST(catch_up(PLAN(.nats = { .snapshot = "missing", .outage_ns = SECOND }), NULL));
    expect_outputs(1, 0, 1);
}
