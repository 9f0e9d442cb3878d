#include "top/layout.h"

enum {
    BOXED_ROWS = 32,
    BOXED_COLUMNS = 90,
    NARROWEST_PANE = 36,
    MOST_ABREAST = 3,
    MOST_BANDS = 5,
    CLOCKS_HEADING = 1,
    CLOCKS_LEAST = 3,
    GRAPH_HEADING = 1,
    GRAPH_LEAST = 3, /* rows of stages that the graph keeps, whatever else is left out */
    GRAPH_USUAL = 7
};

/* Panes side by side; the last go first when the screen is narrow. Heights are of the inside. */
struct band {
    enum pane panes[MOST_ABREAST]; /* ends at PANE_TITLE, which is 0 */
    int least, wanted, most;
};

struct plan {
    struct band bands[MOST_BANDS];
    int count;
};

static int smaller(int one, int other)
{
    return one < other ? one : other;
}

static void add_band(struct plan *plan, struct band band)
{
    plan->bands[plan->count++] = band;
}

/* The bands under the graph, the most wanted first. */
static struct plan plan_for(const struct needs *needs)
{
    struct plan plan = { 0 };
    if (needs->clocks && (needs->page == PAGE_OVERVIEW || needs->page == PAGE_GRAPH)) {
        const int least = CLOCKS_HEADING + smaller(needs->clocks, CLOCKS_LEAST);
        const int all = CLOCKS_HEADING + needs->clocks;
        add_band(&plan, (struct band){ { PANE_CLOCKS }, least, all, all });
    }
    if (needs->page == PAGE_OVERVIEW) {
        add_band(&plan, (struct band){ { PANE_HANDLER, PANE_LATENCY, PANE_RATE }, 5, 8, 18 });
        add_band(&plan, (struct band){ { PANE_STAGES, PANE_DEVICES }, 4, 6, 7 });
        if (needs->has_kernel)
            add_band(&plan, (struct band){ { PANE_KERNELS }, 3, 3, 3 });
        add_band(&plan, (struct band){ { PANE_EVENTS }, 1, 2, 8 });
    } else if (needs->page == PAGE_GRAPH) {
        add_band(&plan, (struct band){ { PANE_RATE }, 5, 5, 100 });
    } else if (needs->page == PAGE_LATENCY) {
        add_band(&plan, (struct band){ { PANE_HANDLER, PANE_LATENCY }, 5, 7, 24 });
        add_band(&plan, (struct band){ { PANE_STAGES, PANE_RATE }, 7, 7, 10 });
    } else if (needs->page == PAGE_TILES) {
        add_band(&plan, (struct band){ { PANE_TILES }, 4, 13, 13 });
    }
    return plan;
}

static void place_band(struct layout *layout, const struct band *band, struct area area)
{
    int count = 1, gap = !layout->boxed;
    while (count < MOST_ABREAST && band->panes[count] &&
           area.columns >= (count + 1) * NARROWEST_PANE)
        count++;
    for (int at = 0; at < count; at++) {
        int left = at * (area.columns + gap) / count;
        int right = (at + 1) * (area.columns + gap) / count - gap;
        layout->panes[band->panes[at]] = (struct area){ area.top, left, area.rows, right - left };
    }
}

static void grow(int *height, int to, int *spare)
{
    int more = to > *height ? smaller(to - *height, *spare) : 0;
    *height += more;
    *spare -= more;
}

static void place_graph_and_bands(struct layout *layout, const struct needs *needs,
                                  struct area body)
{
    struct plan plan = plan_for(needs);
    int frame = layout->boxed ? 2 : 1, around = frame + GRAPH_HEADING;
    int stages = needs->graph_rows > 1 ? needs->graph_rows : 1;
    int spare = body.rows, graph = 0, heights[MOST_BANDS] = { 0 };
    int first_share = needs->page == PAGE_GRAPH      ? stages
                      : needs->page == PAGE_OVERVIEW ? GRAPH_USUAL
                                                     : GRAPH_LEAST;
    grow(&graph, around + smaller(stages, first_share), &spare);
    for (int at = 0; at < plan.count; at++)
        if (spare >= frame + plan.bands[at].least)
            grow(&heights[at], frame + plan.bands[at].least, &spare);
    grow(&graph, smaller(around + stages, body.rows * 2 / 5), &spare);
    for (int step = 0; step < body.rows; step++) /* a row to each in turn */
        for (int at = 0; at < plan.count; at++)
            if (heights[at])
                grow(&heights[at], smaller(heights[at] + 1, frame + plan.bands[at].wanted), &spare);
    grow(&graph, around + stages, &spare);
    for (int at = 0; at < plan.count; at++)
        if (heights[at])
            grow(&heights[at], frame + plan.bands[at].most, &spare);

    struct area area = { body.top, 0, graph + spare, body.columns };
    layout->panes[PANE_GRAPH] = area;
    for (int at = 0; at < plan.count; at++) {
        area.top += area.rows;
        area.rows = heights[at];
        place_band(layout, &plan.bands[at], area);
    }
}

/* Gives the pane `rows` from the top or the bottom of the body, if as many are left over. */
static void cut(struct layout *layout, enum pane pane, struct area *body, int rows, bool from_top)
{
    if (body->rows < 2 * rows && pane != PANE_TITLE)
        return;
    rows = smaller(rows, body->rows);
    body->rows -= rows;
    layout->panes[pane] =
        (struct area){ from_top ? body->top : body->top + body->rows, 0, rows, body->columns };
    body->top += from_top ? rows : 0;
}

struct layout layout_of(const struct needs *needs)
{
    enum { KERNEL_ROWS = 3 };
    struct layout layout = { .boxed =
                                 needs->rows >= BOXED_ROWS && needs->columns >= BOXED_COLUMNS };
    struct area body = { 0, 0, needs->rows, needs->columns };
    cut(&layout, PANE_TITLE, &body, 1, true);
    cut(&layout, PANE_KEYS, &body, 1, false);
    cut(&layout, PANE_STATUS, &body, needs->status_rows, true);
    if (needs->page != PAGE_HELP)
        cut(&layout, PANE_VERDICT, &body, 1, true);

    if (needs->page == PAGE_HELP) {
        layout.panes[PANE_HELP] = body;
    } else if (needs->page == PAGE_EVENTS) {
        layout.panes[PANE_EVENTS] = body;
    } else if (needs->page == PAGE_DEVICES) {
        cut(&layout, PANE_KERNELS, &body, KERNEL_ROWS + (layout.boxed ? 2 : 1), false);
        layout.panes[PANE_DEVICES] = body;
    } else {
        place_graph_and_bands(&layout, needs, body);
    }
    return layout;
}
