/* Other partitions and earlier workers of the same one, in each way of publishing. */
#include "rig.h"

NATS_SUITE(rivals);

/* The server goes on answering after a write error, so only its log tells at once. */
static void expect_no_write_error(void)
{
    for (int at = 0; at < server.node_count; at++) {
        const char *error = strcasestr(read_file(format("node%d.log", at), NULL), "write error");
        cr_assert_null(error, "node %d logged: %.200s", at, error);
    }
}

Test(rivals, another_partition_inside_a_round_leaves_no_hole_and_a_working_stream)
{
    enum { INPUTS = 200 };
    start_server();
    FOR_EACH_LAYOUT(layout)
    {
        struct relay relay;
        struct job job;
        lay_out(layout);
        publish_inputs(0, INPUTS, 2);
        start_relay(&relay, NULL);
        freeze_after(&job, &relay, 3, "snapshot", INPUTS / 2);
        WAIT_UNTIL(layout == BATCHED || count_stored("OUT") == 3);
        publish_raw("out.other", "", 0, NULL);
        thaw(&relay);
        MUST(catch_up(PLAN(.nats = { .input = "in.1", .output = "out.1", .snapshot = "second" }),
                      NULL));
        MUST(stop_job(&job));
        end_relay(&relay);
        expect_no_write_error();
        publish_raw("out.other", "", 0, NULL);
        expect_outputs(INPUTS, 0, 2);
        expect_outputs(INPUTS, 1, 2);
    }
}

/* The successor is held still while the rest of the first worker's round arrives. In a shared
 * stream its last output then has a sequence that the first could have guessed for a later one. */
Test(rivals, a_frozen_worker_that_wakes_after_its_successor_doubles_and_skips_nothing)
{
    enum { INPUTS = 100 };
    start_server();
    FOR_EACH_LAYOUT(layout)
    {
        struct relay relays[2];
        struct job first, second;
        lay_out(layout);
        publish_inputs(0, INPUTS, 1);
        start_relay(&relays[0], NULL);
        start_relay(&relays[1], NULL);
        freeze_after(&first, &relays[0], 1, "snapshot", INPUTS);
        publish_raw("out.other", "", 0, NULL);
        /* A first round may have one output, and the next eight. */
        freeze_after(&second, &relays[1], layout == BATCHED ? 9 : 1, "second", INPUTS);
        WAIT_UNTIL(count_on_subject("OUT", "out.0") >= 2);
        sleep_ns(150 * MILLISECOND); /* past the duplicate window */

        thaw(&relays[0]);
        MUST_FAIL(end_job(&first), -EBUSY, "another worker");
        thaw(&relays[1]);
        publish_inputs(INPUTS, 2 * INPUTS, 1);
        await_stored(&second, 2 * INPUTS);
        MUST(stop_job(&second));
        end_relay(&relays[0]);
        end_relay(&relays[1]);
        expect_no_write_error();
        expect_outputs(2 * INPUTS, 0, 1);
    }
}
