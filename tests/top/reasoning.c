/* The graph's order, the bottleneck and the layout, none of which needs a terminal. */
#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

#include "top/bottleneck.h"
#include "top/layout.h"

enum { MOST = 16, A = 0, B, C, D };
#define OUTSIDE RK_NO_ACTOR

static rk_actor_stats actors[MOST];
static rk_link_stats links[MOST];
static double fills[MOST];
static struct sample sample = { .actors = actors, .links = links, .fills = fills };

static void add_link(uint32_t from, uint32_t to, double fill)
{
    uint32_t at = sample.runtime.links++;
    links[at] = (rk_link_stats){ .from = from, .to = to, .rate = 100 };
    fills[at] = fill;
}

static void add_actor(double busy)
{
    size_t at = sample.runtime.actors++;
    actors[at] = (rk_actor_stats){ .name = { (char)('A' + at) }, .busy = busy };
}

/* A sender, A, B, C and a receiver. */
static void make_chain(const double busy[3], const double queues[4])
{
    sample.runtime = (rk_runtime_stats){ 0 };
    for (uint32_t at = 0; at < 4; at++) {
        add_link(at ? at - 1 : OUTSIDE, at < 3 ? at : OUTSIDE, queues[at]);
        if (at < 3)
            add_actor(busy[at]);
    }
}

/* The names of the marked rows; or of all, each after its depth, and a join with a '+'. */
static const char *describe(bool all)
{
    static char text[256];
    struct graph graph = graph_of(&sample);
    bottlenecks_mark(&graph, &sample, &(struct graph){ 0 });
    char *end = text;
    *end = '\0';
    for (const struct row *row = graph.rows; row < graph.rows + graph.row_count; row++)
        if (all)
            end += sprintf(end, "%u%s%s ", row->depth, row->kind == ROW_JOIN ? "+" : "",
                           row_name(row, &sample));
        else if (row->is_bottleneck)
            end = stpcpy(end, row_name(row, &sample));
    graph_free(&graph);
    return text;
}

Test(bottleneck, follows_from_busy_shares_and_queues)
{
    static const struct {
        double busy[3], queues[4];
        const char *marked, *situation;
    } cases[] = {
        { { 0, 0, 0 }, { 0, 0, 0, 0 }, "", "idle" },
        { { 0.1, 0.7, 0.1 }, { 0, 0.2, 0, 0 }, "", "loaded, but keeping up" },
        { { 0.01, 0.98, 0.01 }, { 1, 1, 0, 0 }, "B", "full queues up to a slow stage" },
        { { 0.01, 0.95, 0.01 }, { 0, 0, 0, 0 }, "B", "saturated by one request at a time" },
        { { 0.6, 0.3, 0.01 }, { 1, 1, 0, 0 }, "B", "a busier stage that is held back" },
        { { 0.1, 0.1, 0.9 }, { 1, 0.1, 0.1, 0 }, "C", "a stage that takes the others' worker" },
        { { 0.01, 0.36, 0.17 }, { 0.66, 0.45, 0, 0 }, "B", "one worker that gets half a CPU" },
        { { 0.1, 0.2, 0.1 }, { 1, 1, 1, 1 }, "receiver", "a slow receiver" },
        { { 0.1, 0.9, 0.1 }, { 1, 1, 0, 0.55 }, "B", "a receiver that reads in bursts" },
    };
    for (size_t at = 0; at < sizeof cases / sizeof *cases; at++) {
        make_chain(cases[at].busy, cases[at].queues);
        cr_expect_str_eq(describe(false), cases[at].marked, "%s", cases[at].situation);
    }
}

Test(bottleneck, stays_while_figures_waver)
{
    make_chain((double[3]){ 0.40, 0.45, 0 }, (double[4]){ 0.55, 0.55, 0, 0 });
    struct graph before = graph_of(&sample), graph = graph_of(&sample);
    uint32_t row = bottlenecks_mark(&before, &sample, &(struct graph){ 0 }).worst;
    cr_expect_eq(row, before.nodes[B].row);
    make_chain((double[3]){ 0.45, 0.40, 0 }, (double[4]){ 0.4, 0.4, 0, 0 });
    cr_expect_eq(bottlenecks_mark(&graph, &sample, &before).worst, row);
    fills[0] = fills[1] = 0.2;
    graph_free(&graph);
    graph = graph_of(&sample);
    cr_expect_eq(bottlenecks_mark(&graph, &sample, &before).count, 0);
    graph_free(&before);
    graph_free(&graph);
}

Test(bottleneck, is_a_paused_actor_only_once_its_queue_fills)
{
    make_chain((double[3]){ 0 }, (double[4]){ 0 });
    actors[B].state = RK_ACTOR_PAUSED;
    cr_expect_str_eq(describe(false), "");
    fills[0] = fills[1] = 1;
    cr_expect_str_eq(describe(false), "B");
}

Test(bottleneck, is_not_a_receiver_that_holds_nothing_back)
{
    make_chain((double[3]){ 0 }, (double[4]){ 0, 0, 0, 1 });
    links[3].rate = 0;
    cr_expect_str_eq(describe(false), "");
    actors[C].block.input_queue_depth = 1;
    actors[C].state = RK_ACTOR_STALLED;
    cr_expect_str_eq(describe(false), "receiver");
}

Test(bottleneck, is_found_for_each_pipeline_and_never_in_old_figures)
{
    make_chain((double[3]){ 0.9, 0.95, 0 }, (double[4]){ 0 });
    add_actor(0.9);
    cr_expect_str_eq(describe(false), "BD");
    sample.is_stale = true;
    cr_expect_str_eq(describe(false), "");
}

Test(graph, puts_an_actor_below_all_that_feed_it)
{
    for (int at = A; at <= D; at++)
        add_actor(0);
    add_link(D, B, 0);
    add_link(D, C, 0);
    add_link(B, A, 0);
    add_link(C, A, 0);
    add_link(OUTSIDE, D, 0);
    add_link(A, OUTSIDE, 0);
    cr_expect_str_eq(describe(true), "0sender 1D 2B 3+A 2C 3A 4receiver ");
}

Test(graph, shows_each_actor_of_a_cycle_once)
{
    add_actor(0);
    add_actor(0);
    add_link(A, B, 0);
    add_link(B, A, 0);
    cr_expect_str_eq(describe(true), "0A 1B 2+A ");
}

static bool overlap(struct area one, struct area other)
{
    return one.top < other.top + other.rows && other.top < one.top + one.rows &&
           one.left < other.left + other.columns && other.left < one.left + one.columns;
}

/* Panes that stay on the screen, do not overlap, and give each row to one of them. */
static bool is_sound(const struct needs *needs)
{
    struct layout layout = layout_of(needs);
    int rows_used = 0;
    for (int pane = 0; pane < PANES; pane++) {
        struct area area = layout.panes[pane];
        if (area.rows == 0)
            continue;
        if (area.rows < 0 || area.top < 0 || area.top + area.rows > needs->rows ||
            area.columns < 1 || area.left < 0 || area.left + area.columns > needs->columns)
            return false;
        for (int other = 0; other < pane; other++)
            if (layout.panes[other].rows && overlap(area, layout.panes[other]))
                return false;
        rows_used += area.left == 0 ? area.rows : 0;
    }
    return rows_used == needs->rows;
}

Test(layout, tiles_a_screen_of_any_size)
{
    for (int rows = 1; rows < 70; rows++)
        for (int columns = 1; columns < 200; columns += 13)
            for (int variant = 0; variant < 4 * PAGES; variant++) {
                struct needs needs = { .page = variant / 4,
                                       .rows = rows,
                                       .columns = columns,
                                       .graph_rows = variant & 1 ? 5000 : columns % 9,
                                       .status_rows = variant % 4,
                                       .clocks = columns % 5 ? columns % 7 : 5000,
                                       .has_kernel = variant & 2 };
                if (!is_sound(&needs))
                    cr_assert_fail("%dx%d, variant %d", columns, rows, variant);
            }
}
