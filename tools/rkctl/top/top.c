/* The screen's loop: collect, draw, and obey keys until the next frame is due. */
#include "top/top.h"

#include <curses.h>
#include <math.h>
#include <string.h>

#include "commands.h"
#include "top/draw.h"
#include "top/switch.h"
#include "top/terminal.h"

#define NOTICE_NS (4 * RK_SECOND)
#define ANSWER_POLL_NS (200 * RK_MS)

enum { ESCAPE = 27, REDRAW = 12 /* Ctrl-L */, FAR = 1 << 24, STATUS_SIZE = 1024 };

/* The frames of the current second, and the figures of the last. */
struct pace {
    int64_t since_ns, spent_ns;
    int frames;
    double fps, frame_ns;
};

struct top {
    const struct top_opts *opts;
    struct watch watch;
    struct view view;
    struct profiler_switch request;
    struct pace pace;
    char notice[SENTENCE_SIZE];
    bool notice_is_bad;
    int64_t notice_ns;
};

static void announce(struct top *top, bool is_bad, const char *text)
{
    snprintf(top->notice, sizeof top->notice, "%s", text);
    top->notice_is_bad = is_bad;
    top->notice_ns = rk_now_ns();
}

static void count_frame(struct pace *pace, int64_t began_ns)
{
    int64_t passed_ns = began_ns - pace->since_ns;
    if (passed_ns >= RK_SECOND && pace->frames)
        *pace = (struct pace){ began_ns, .fps = pace->frames * 1e9 / (double)passed_ns,
                               .frame_ns = (double)pace->spent_ns / pace->frames };
    pace->frames++;
    pace->spent_ns += rk_now_ns() - began_ns;
}

static void show_frame(struct top *top, int64_t now_ns)
{
    char status[STATUS_SIZE] = "";
    if (!top->view.is_frozen)
        watch_update(&top->watch, now_ns);
    view_follow(&top->view, &top->watch);
    if (switch_take_answer(&top->request))
        announce(top, top->request.has_failed, top->request.answer);
    if (now_ns - top->notice_ns > NOTICE_NS)
        top->notice[0] = '\0';
    if (top->opts->status)
        top->opts->status(top->opts->context, status, sizeof status);
    if (!terminal_keeps_up())
        return;
    draw_frame(&(struct frame){ top->opts, &top->watch, &top->view, status, top->notice,
                                top->notice_is_bad, top->pace.fps, top->pace.frame_ns });
    count_frame(&top->pace, now_ns);
}

static void switch_profiler(struct top *top, bool resets)
{
    if (top->view.actor == NONE) {
        announce(top, true, "there is no actor to profile");
        return;
    }
    const rk_actor_stats *actor = &top->watch.sample.actors[top->view.actor];
    rk_profiler_action action = resets            ? RK_PROFILER_RESET
                                : actor->profiled ? RK_PROFILER_OFF
                                                  : RK_PROFILER_ON;
    bool is_asked = switch_ask(&top->request, top->watch.name, actor->name, action);
    announce(top, !is_asked, is_asked ? "asking the runtime" : "the runtime has not answered yet");
    top->view.is_pinned = true;
    top->view.is_frozen = false;
    view_turn_to(&top->view, PAGE_TILES);
}

/* 0 for a key that moves nothing. */
static int rows_moved_by(int key, int page_rows)
{
    switch (key) {
    case 'j':
    case KEY_DOWN:
        return 1;
    case 'k':
    case KEY_UP:
        return -1;
    case KEY_NPAGE:
        return page_rows;
    case KEY_PPAGE:
        return -page_rows;
    case 'G':
    case KEY_END:
        return FAR;
    case 'g':
    case KEY_HOME:
        return -FAR;
    default:
        return 0;
    }
}

static void obey(struct top *top, int key)
{
    struct view *view = &top->view;
    bool in_help = view->page == PAGE_HELP;
    int rows = rows_moved_by(key, view->rows_shown);
    top->notice[0] = '\0';
    if (rows) {
        view_move(view, &top->watch, rows);
    } else if (key >= '1' && key <= '9') {
        view_turn_to(view, key - '1' < PAGE_HELP ? (enum page)(key - '1') : view->page);
    } else if (key == '\t' || key == KEY_RIGHT) {
        view_turn_to(view, in_help ? PAGE_OVERVIEW : (view->page + 1) % PAGE_HELP);
    } else if (key == KEY_BTAB || key == KEY_LEFT) {
        view_turn_to(view, (view->page + PAGE_HELP - 1) % PAGE_HELP);
    } else if (key == '?' || key == 'h' || key == KEY_F(1) || (key == ESCAPE && in_help)) {
        view_turn_to(view, in_help ? view->page_before_help : PAGE_HELP);
    } else if (key == ESCAPE) {
        view->is_pinned = false;
    } else if (key == 'p' || key == 'r') {
        switch_profiler(top, key == 'r');
    } else if (key == '[' || key == ']') {
        watch_turn(&top->watch, key == ']' ? 1 : -1);
        view->is_frozen = false;
    } else if (key == ' ') {
        view->is_frozen = !view->is_frozen;
    } else if (key == REDRAW) {
        clearok(curscr, TRUE);
    } else if (key > ' ' && key <= '~' && top->opts->press) {
        top->opts->press(top->opts->context, key);
    }
}

static int64_t earlier(int64_t one, int64_t other)
{
    return one < other ? one : other;
}

static void run_frames(struct top *top)
{
    const struct top_opts *opts = top->opts;
    int64_t refresh_ns = opts->refresh_ns > 0 ? opts->refresh_ns : TOP_DEFAULT_REFRESH_MS * RK_MS;
    int64_t due_ns = rk_now_ns();
    int64_t end_ns = opts->duration_ns > 0
                         ? due_ns + earlier(opts->duration_ns, RK_FOREVER - due_ns)
                         : RK_FOREVER;
    top->pace = (struct pace){ due_ns, .fps = NAN, .frame_ns = NAN };
    for (;;) {
        int64_t now_ns = rk_now_ns();
        if (now_ns >= end_ns || (opts->is_done && opts->is_done(opts->context)))
            return;
        show_frame(top, now_ns);
        if (due_ns <= now_ns) /* frames that were missed are not made up for */
            due_ns += ((now_ns - due_ns) / refresh_ns + 1) * refresh_ns;
        int64_t until_ns = earlier(due_ns, end_ns);
        if (top->notice[0]) /* however slow the refresh, the answer and its effect show soon */
            until_ns = earlier(until_ns, now_ns + ANSWER_POLL_NS);
        int key = terminal_wait(until_ns);
        if (key == TERMINAL_LEAVE || key == 'q')
            return;
        if (key != TERMINAL_NOTHING && key != KEY_RESIZE)
            obey(top, key);
    }
}

int top_run(const struct top_opts *opts)
{
    struct top top = { .opts = opts, .view = { .row = NONE, .actor = NONE, .rows_shown = 1 } };
    if (!terminal_open())
        return RKCTL_PROBLEM;
    pens_prepare();
    watch_open(&top.watch, opts->runtime);
    run_frames(&top);
    terminal_close();
    switch_finish(&top.request);
    watch_close(&top.watch);
    return RKCTL_OK;
}
