#include "top/view.h"

#include <stdio.h>
#include <string.h>

static int clamp(int value, int least, int most)
{
    value = value < most ? value : most;
    return value > least ? value : least;
}

static void choose(struct view *view, const struct watch *watch, uint32_t index)
{
    view->row = index;
    view->actor = NONE;
    if (index == NONE)
        return;
    const struct row *row = &watch->graph.rows[index];
    view->kind = row->kind;
    view->actor = row->actor;
    snprintf(view->name, sizeof view->name, "%s", row_name(row, &watch->sample));
}

static bool is_chosen(const struct view *view, const struct watch *watch, uint32_t index)
{
    if (index >= watch->graph.row_count)
        return false;
    const struct row *row = &watch->graph.rows[index];
    return row->kind == view->kind && row->actor == view->actor &&
           strcmp(row_name(row, &watch->sample), view->name) == 0;
}

static uint32_t find_choice(const struct view *view, const struct watch *watch)
{
    if (is_chosen(view, watch, view->row))
        return view->row;
    for (uint32_t at = 0; at < watch->graph.row_count; at++)
        if (is_chosen(view, watch, at))
            return at;
    return NONE;
}

/* The busiest actor that is not over, but the current one until it is clearly outdone. */
static uint32_t most_telling_row(const struct watch *watch, uint32_t current)
{
    uint32_t best = NONE;
    double best_merit = -1;
    for (uint32_t at = 0; at < watch->sample.runtime.actors; at++) {
        const rk_actor_stats *actor = &watch->sample.actors[at];
        uint32_t row = watch->graph.nodes[at].row;
        double merit = actor_is_over(actor) ? 0 : 1 + actor->busy;
        if (row == current)
            merit += actor->rate > 0 ? 0.25 : 1e-9;
        if (merit > best_merit) {
            best_merit = merit;
            best = row;
        }
    }
    return best;
}

void view_follow(struct view *view, const struct watch *watch)
{
    uint32_t row = find_choice(view, watch);
    view->is_pinned &= row != NONE;
    if (!view->is_pinned)
        row = watch->bottlenecks.count ? watch->bottlenecks.worst : most_telling_row(watch, row);
    choose(view, watch, row);
}

void view_move(struct view *view, const struct watch *watch, int rows)
{
    if (view->page == PAGE_DEVICES || view->page == PAGE_EVENTS || view->page == PAGE_HELP) {
        view->scrolled = clamp(view->scrolled + rows, 0, INT16_MAX); /* drawing finds the end */
    } else if (view->row != NONE) {
        choose(view, watch,
               (uint32_t)clamp((int)view->row + rows, 0, (int)watch->graph.row_count - 1));
        view->is_pinned = true;
    }
}

void view_turn_to(struct view *view, enum page page)
{
    if (view->page != PAGE_HELP)
        view->page_before_help = view->page;
    view->page = page;
    view->scrolled = 0;
}

void view_fit(struct view *view, const struct watch *watch, int rows)
{
    view->rows_shown = rows > 1 ? rows : 1;
    int chosen = view->row == NONE ? 0 : (int)view->row, margin = rows > 2;
    int first = clamp(view->first_row, chosen + margin - view->rows_shown + 1, chosen - margin);
    view->first_row = clamp(first, 0, (int)watch->graph.row_count - view->rows_shown);
}
