/* The screen of `rkctl top`, which other commands may show with additions of their own. */
#ifndef RKCTL_TOP_H
#define RKCTL_TOP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { TOP_SHORTEST_REFRESH_MS = 10, TOP_DEFAULT_REFRESH_MS = 100, TOP_LONGEST_REFRESH_MS = 60000 };
enum { TOP_STATUS_LINES = 3 };

/* A line of the help screen. The bottom line shows `keys` and `label` too, while there is room. */
struct top_key {
    const char *keys;    /* "l L" */
    const char *label;   /* one word: "load" */
    const char *purpose; /* up to 60 columns */
};

/* The callbacks are optional, and run on the thread of top_run(), which draws nothing meanwhile. */
struct top_opts {
    const char *runtime; /* NULL: all of this user's, one at a time */
    int64_t refresh_ns;  /* default TOP_DEFAULT_REFRESH_MS */
    int64_t duration_ns; /* default: until the user leaves */
    bool show_fps;
    const char *title; /* default "rkctl top" */

    const struct top_key *keys;
    size_t key_count;

    void *context;
    /* Writes up to TOP_STATUS_LINES for under the title, for each frame. Any bytes are safe. */
    void (*status)(void *context, char *text, size_t capacity);
    /* Gets each printable character but the screen's own: q h ? 1-9 j k g G p r [ ] and space. */
    void (*press)(void *context, int key);
    /* Asked for each frame; true ends the screen. */
    bool (*is_done)(void *context);
};

/* True if there is a terminal to draw on. If not, it has complained. */
bool top_has_terminal(void);

/* Shows the screen until q, SIGINT, SIGTERM, SIGHUP, the end of the duration or of the terminal,
 * and returns an exit code of commands.h; it has complained unless that is RKCTL_OK. It handles
 * those signals only while it runs, and puts the terminal back as it was. */
int top_run(const struct top_opts *opts);

#endif
