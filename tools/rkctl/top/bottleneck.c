#include "top/bottleneck.h"

#include <math.h>
#include <stdlib.h>

#include "text.h"

#define CERTAIN 2.0   /* above any blame that a working actor can get */
#define CLEARED 0.25  /* a backlog, once found, lasts until its queue is this empty */
#define INCUMBENT 0.1 /* keeps the mark from flickering between equals */

/* Blame is 0 for a stage that limits nothing. Stages may share a worker, so the queue that fills
 * need not be that of the stage that takes the time. */
static double blame_actor(const rk_actor_stats *actor, const struct node *node, bool backs_up)
{
    double fill = isnan(node->input_fill) ? 0 : node->input_fill;
    if (actor_is_over(actor))
        return 0;
    if (actor->state == RK_ACTOR_PAUSED || actor->state == RK_ACTOR_RESTARTING)
        return fill >= BACKLOG ? CERTAIN : 0;
    if (node->output_fill >= BLOCKING)
        return 0;
    if (actor->state == RK_ACTOR_STALLED)
        return CERTAIN;
    return backs_up || actor->busy >= SATURATED ? actor->busy + fill / 4 : 0;
}

/* Outputs that lie unread at the end of an idle pipeline hold nothing back. */
static double blame_receiver(const rk_link_stats *link, double fill, const rk_actor_stats *feeder)
{
    bool is_wanted = link->rate > 0 || feeder->block.input_queue_depth > 0;
    if (actor_is_over(feeder) || !is_wanted || fill < BACKLOG)
        return 0;
    return fill >= BLOCKING ? CERTAIN : fill;
}

static double blame_row(const struct graph *graph, const struct sample *sample,
                        const struct row *row, bool backs_up)
{
    const rk_actor_stats *actor = &sample->actors[row->actor];
    if (row->kind == ROW_ACTOR)
        return blame_actor(actor, &graph->nodes[row->actor], backs_up);
    if (row->kind == ROW_RECEIVER)
        return blame_receiver(&sample->links[row->link], sample->fills[row->link], actor);
    return 0;
}

/* One for each pipeline. */
struct suspect {
    double blame;
    uint32_t row;
    bool was_marked, backs_up;
};

static bool was_marked(const struct graph *graph, const struct graph *before, size_t row)
{
    return before->row_count == graph->row_count && before->rows[row].is_bottleneck;
}

static void find_backlogs(struct suspect *suspects, const struct graph *graph,
                          const struct sample *sample, const struct graph *before)
{
    for (size_t at = 0; at < graph->row_count; at++)
        suspects[graph->nodes[graph->rows[at].actor].pipeline].was_marked |=
            was_marked(graph, before, at);
    for (size_t at = 0; at < sample->runtime.actors; at++) {
        struct suspect *suspect = &suspects[graph->nodes[at].pipeline];
        suspect->backs_up |=
            !actor_is_over(&sample->actors[at]) &&
            graph->nodes[at].input_fill >= (suspect->was_marked ? CLEARED : BACKLOG);
    }
}

struct bottlenecks bottlenecks_mark(struct graph *graph, const struct sample *sample,
                                    const struct graph *before)
{
    struct suspect worst = { 0, NONE };
    if (sample->is_stale)
        return (struct bottlenecks){ 0, NONE };
    struct suspect *suspects = must_have(calloc(sample->runtime.actors + 1, sizeof *suspects));
    find_backlogs(suspects, graph, sample, before);
    for (uint32_t at = 0; at < graph->row_count; at++) {
        const struct row *row = &graph->rows[at];
        struct suspect *suspect = &suspects[graph->nodes[row->actor].pipeline];
        double blame = blame_row(graph, sample, row, suspect->backs_up);
        if (blame > 0 && was_marked(graph, before, at))
            blame += INCUMBENT;
        if (blame > suspect->blame) {
            suspect->blame = blame;
            suspect->row = at;
        }
    }
    size_t count = 0;
    for (size_t at = 0; at < sample->runtime.actors; at++) {
        if (suspects[at].blame <= 0)
            continue;
        graph->rows[suspects[at].row].is_bottleneck = true;
        count++;
        if (suspects[at].blame > worst.blame)
            worst = suspects[at];
    }
    free(suspects);
    return (struct bottlenecks){ count, worst.row };
}
