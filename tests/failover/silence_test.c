/* A GPU that is only slow must not be taken for one that has fallen silent. */
#include "line.h"

/* The silence lasts so many `tenths` of a dawdling handler. */
static struct line open_impatient_line(int64_t tenths, struct line_opts opts)
{
    require_simulator();
    opts.runtime =
        (rk_runtime_opts){ .residency = RK_RESIDENT, .silence_ns = tenths * DAWDLE_NS / 10 };
    return open_line(&opts);
}

static void expect_all_on_the_gpu(struct line *line)
{
    expect_all(line);
    MUST_EQUAL(actor_stats(line->actors[0]).backend, RK_BACKEND_CUDA);
    MUST(rk_close(line->runtime));
}

Test(silence, is_not_a_block_that_has_left)
{
    struct line line =
        open_impatient_line(30, (struct line_opts){ .type = "team_fold", .unstarted = true });
    struct line other = add_line(line.runtime, &(struct line_opts){ 0 });
    for (int at = 0; at < 5; at++)
        send_deed(&line, DAWDLE_ON_GPU);
    MUST(rk_start(line.runtime));
    echo_notes(&other, 1);
    MUST(rk_pause(other.actors[0]));
    expect_all_on_the_gpu(&line);
}

/* Each handler is shorter than the silence, and two together are longer. Each message is there when
 * the one before it ends, and is the only one. */
static void check_slow_handlers_in_a_row(const char *type)
{
    struct line line = open_impatient_line(19, (struct line_opts){ .type = type });
    echo_notes(&line, 2);
    send_deed(&line, DAWDLE_ON_GPU);
    for (int at = 0; at < 4; at++) {
        sleep_ns(DAWDLE_NS / 2);
        send_deed(&line, DAWDLE_ON_GPU);
        expect_notes(&line, 1);
    }
    expect_all_on_the_gpu(&line);
}

Test(silence, is_not_slow_lane_handlers_in_a_row)
{
    check_slow_handlers_in_a_row("fold");
}

Test(silence, is_not_slow_team_handlers_in_a_row)
{
    check_slow_handlers_in_a_row("team_fold");
}

Test(silence, is_not_the_slow_handlers_of_a_fused_chain)
{
    struct line line =
        open_impatient_line(25, (struct line_opts){ .stages = 3, .obeying = ALL_OBEY });
    echo_notes(&line, 2);
    send_deed(&line, DAWDLE_ON_GPU);
    expect_all_on_the_gpu(&line);
}

Test(silence, is_not_the_slow_handlers_of_one_key_in_a_chunk)
{
    struct line line = open_impatient_line(25, (struct line_opts){ .unstarted = true });
    for (int at = 0; at < 4 * KEYS; at++)
        send_deed(&line, at % KEYS ? COUNT : DAWDLE_ON_GPU);
    MUST(rk_start(line.runtime));
    expect_all_on_the_gpu(&line);
}
