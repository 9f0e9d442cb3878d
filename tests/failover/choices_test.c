/* A reply's copy can overtake the entry that it depends on in the log of choices, but for too short
 * a time to be met by chance. So here the ring and the log are put back to that moment. */
#include "graph/receiver.h"
#include "line.h"

Test(choices, must_have_arrived_before_a_copy_that_follows_from_them_is_taken)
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

    const struct rk_choice_log *log = receiver->choices;
    static uint64_t nothing_yet[2 * RK_CHOICE_LOG_ENTRIES];
    receiver->choices = &(struct rk_choice_log){ .words = nothing_yet };
    receiver->choices_seen = 0;
    rk_store_relaxed(index, receiver->inputs->next);
    MUST_EQUAL(try_note(&line, 0), -EAGAIN);
    receiver->choices = log;
    expect_all(&line);

    rk_store_relaxed(index, receiver->inputs->next);
    SIMULATOR(gpusim_resume)();
    MUST(rk_sender_close(first));
    close_line(&line);
}
