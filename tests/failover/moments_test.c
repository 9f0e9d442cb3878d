/* Moments that are too short to be met by chance. A ring is put back to each by hand. */
#include "endpoint/receiver.h"
#include "endpoint/sender.h"
#include "line.h"

/* A reply's copy has overtaken its index, and its entry in the replay log. */
Test(moments, a_copy_is_not_taken_before_its_log_entries_have_arrived)
{
    require_simulator();
    struct line line = open_line(&(struct line_opts){ .runtime.residency = RK_RESIDENT });
    rk_sender *first = line.sender, *second = open_sender(line.actors[0], NULL);
    echo_notes(&line, 1);
    line.sender = second;
    send_notes(&line, 1);
    rk_receiver *receiver = line.receiver;
    uint64_t *index = receiver->inputs->ring.doorbell + RK_DOORBELL_INDEX;
    WAIT_UNTIL(rk_load_acquire(index) == receiver->inputs->next + 1);
    SIMULATOR(gpusim_pause)();

    const struct rk_replay_log *log = receiver->replay_log;
    static struct rk_replay_pages nothing_yet;
    receiver->replay_log = &(struct rk_replay_log){ &nothing_yet };
    receiver->log_length_seen = 0;
    rk_store_relaxed(index, receiver->inputs->next);
    MUST_EQUAL(try_note(&line, 0), -EAGAIN);
    receiver->replay_log = log;
    expect_all(&line);

    rk_store_relaxed(index, receiver->inputs->next);
    SIMULATOR(gpusim_resume)();
    MUST(rk_sender_close(first));
    close_line(&line);
}

Test(moments, a_message_that_was_answered_before_its_index_is_replayed)
{
    require_simulator();
    struct line line = open_line(&(struct line_opts){ .runtime.residency = RK_RESIDENT });
    echo_notes(&line, 3);
    const struct rk_route *route = line.sender->routes;
    rk_store_release(route->ring.doorbell, route->tail - 1);
    strike(GPUSIM_ECC);
    await_loss(line.runtime);
    rk_store_release(route->ring.doorbell, route->tail);
    echo_notes(&line, 3);
    close_line(&line);
}
