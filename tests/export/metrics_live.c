/* What `rkctl metrics` prints for a real runtime with known inputs. */
#include <rk/profile.h>

#include "samples.h"

TestSuite(metrics_live, .init = stats_folder_make, .fini = stats_folder_remove);

#define ACTOR "{runtime=\"live\",actor=\"a\""
#define DROPPED(cause) "rk_actor_messages_dropped_total" ACTOR ",cause=\"" cause "\"}"

static struct rig open_live(const char *type, struct rig_opts opts)
{
    opts.runtime = (rk_runtime_opts){ .name = "live", .backend = RK_BACKEND_SIMD };
    opts.actor.name = "a";
    return open_rig(&export_module, type, &opts);
}

static const char *metrics_now(void)
{
    await_publication("live");
    return print_metrics();
}

static int send_number(rk_sender *sender, uint64_t key, uint64_t number)
{
    return rk_send(sender, key, &number, sizeof number, PATIENCE);
}

Test(metrics_live, drops_are_split_by_cause)
{
    struct rig rig = open_live(
        "keep", (struct rig_opts){ .actor = { .keys = 4, .when_full = RK_TABLE_DROP },
                                   .sender = { .capacity = 7, .flags = RK_DROP_WHEN_FULL },
                                   .unstarted = true });
    rk_sender *hasty = open_sender(rig.actor, &(rk_sender_opts){ .max_age_ns = MILLISECOND });
    rk_sender *patient = open_sender(rig.actor, NULL);
    for (int at = 0; at < 7 + 11; at++)
        MUST_EQUAL(send_number(rig.sender, 0, 1), at < 7 ? 0 : -ENOBUFS);
    for (int at = 0; at < 5; at++)
        MUST(send_number(hasty, 0, 1));
    sleep_ns(20 * MILLISECOND);
    MUST(rk_start(rig.runtime));
    MUST(rk_drain(rig.actor, PATIENCE));
    MUST(send_number(patient, 0, 0));
    for (uint64_t key = 0; key < 4 + 3; key++)
        MUST(send_number(patient, key, 1));
    MUST_FAIL(rk_drain(rig.actor, PATIENCE), -ENOMSG, "1 message failed");
    MUST(rk_pause(rig.actor));
    for (int at = 0; at < 2; at++)
        MUST(send_number(patient, 0, 1));
    expect_sample(metrics_now(), "rk_actor_input_queue_messages" ACTOR "}", 2);
    MUST(rk_stop(rig.actor));

    const char *page = metrics_now();
    expect_sample(page, DROPPED("ring_full"), 11);
    expect_sample(page, DROPPED("expired"), 5);
    expect_sample(page, DROPPED("table_full"), 3);
    expect_sample(page, DROPPED("stopped"), 2);
    expect_sample(page, DROPPED("other"), 0);
    expect_sample(page, "rk_actor_messages_failed_total" ACTOR "}", 1);
    expect_sample(page, "rk_actor_last_error_code" ACTOR "}", EDOM);
    expect_sample(page, "rk_actor_messages_processed_total" ACTOR "}", 7 + 4);
    expect_sample(page, "rk_actor_messages_offered_total" ACTOR "}", 11 + 5 + 3 + 2 + 1 + 7 + 4);
    expect_lacks(page, "rk_kernel_");
    MUST(rk_close(rig.runtime));
}

Test(metrics_live, a_reused_name_goes_on_counting)
{
    struct rig rig = open_live("keep", (struct rig_opts){ 0 });
    exchange(&rig, 5, 1);
    MUST(rk_stop(rig.actor));
    rig.actor = spawn_actor(rig.runtime, "slow", &(rk_actor_opts){ .name = "a" });
    rig.sender = open_sender(rig.actor, NULL);
    rig.receiver = open_receiver(rig.actor, NULL);
    exchange(&rig, 3, 1);

    const char *page = metrics_now();
    expect_sample(page, "rk_actor_messages_processed_total" ACTOR "}", 8);
    expect_sample(page, "rk_actor_processing_seconds_count" ACTOR "}", 8);
    expect_sample(page, "rk_actor_state" ACTOR ",state=\"running\"}", 1);
    expect_sample(page, "rk_actor_info" ACTOR ",type=\"slow\",backend=\"simd\"}", 1);
    expect_lacks(page, "type=\"keep\"");
    MUST(rk_close(rig.runtime));
}

/* A busy machine only lengthens a handler, and no handler outlasts the test's own clock. */
Test(metrics_live, a_known_handler_shows_in_histograms_tiles_and_work)
{
    struct rig rig = open_live("slow", (struct rig_opts){ .sender.name = "in" });
    MUST(rk_profile(rig.actor, RK_PROFILER_ON));
    int64_t began = rk_now_ns();
    exchange(&rig, 20, MILLISECOND);
    double most = (double)(rk_now_ns() - began) / SECOND;

    const char *page = metrics_now();
    const char *const sums[] = { "rk_actor_processing_seconds_sum" ACTOR "}",
                                 "rk_actor_latency_seconds_sum" ACTOR "}",
                                 "rk_actor_busy_seconds_total" ACTOR "}",
                                 "rk_actor_tile_seconds_total" ACTOR ",level=\"macro\"}" };
    for (size_t at = 0; at < COUNT_OF(sums); at++) {
        double seconds = sample(page, sums[at]);
        cr_expect(seconds >= 0.020 && seconds <= most * 1.02, "%s is %g", sums[at], seconds);
    }
    expect_sample(page, "rk_actor_processing_seconds_bucket" ACTOR ",le=\"0.001\"}", 0);
    cr_expect_gt(sample(page, "rk_actor_processing_seconds_bucket" ACTOR ",le=\"0.002\"}"), 0);
    expect_sample(page, "rk_actor_processing_seconds_count" ACTOR "}", 20);
    expect_sample(page, "rk_actor_work_operations_total" ACTOR "}", 20 * 1000);
    expect_sample(page, "rk_actor_tile_elements_total" ACTOR ",level=\"macro\"}", 20 * 16);
    expect_sample(page,
                  "rk_link_messages_total{runtime=\"live\",kind=\"sender\",from=\"in\",to=\"a\","
                  "to_port=\"0\"}",
                  20);
    MUST(rk_close(rig.runtime));
}
