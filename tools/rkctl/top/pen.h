/* Writing text, meters and charts into an area of the screen. Nothing lands outside it, and any
 * bytes are safe. */
#ifndef RKCTL_TOP_PEN_H
#define RKCTL_TOP_PEN_H

#include "text.h"
#include "top/layout.h"

enum style { PLAIN, FAINT, STRONG, CHOSEN, ACCENT, HEADING, GOOD, WARNING, BAD, COOL, STYLES };

/* Lines and marks: Unicode in a UTF-8 locale, and ASCII in any other. Each is one column wide. */
struct glyphs {
    const char *across, *down, *corners[4], *fork, *last_fork;
    const char *to_actor, *to_join, *outside, *pointer, *back, *dot, *cut, *more_above, *more_below;
    const char *filled, *unfilled, *eighths[8];
};

extern const struct glyphs *glyphs;

/* Chooses glyphs and colours, once the terminal is open. */
void pens_prepare(void);

struct pen {
    struct area area;
    int row, column; /* within the area; rows above it have scrolled away */
};

#define FORMATS(at) __attribute__((format(printf, at, at + 1)))

/* Draws a pane's frame with a title and a note in it, and returns a pen for the inside. */
struct pen pen_in_frame(struct area area, bool boxed, const char *title, const char *note);

void pen_print(struct pen *pen, enum style style, const char *format, ...) FORMATS(3);

/* Fills abs(width) columns. As in printf, a negative width keeps to the left. */
void pen_cell(struct pen *pen, int width, enum style style, const char *format, ...) FORMATS(4);

/* Goes on in further lines, from the pen's column, and ends the last. */
void pen_wrap(struct pen *pen, enum style style, const char *text);

void pen_repeat(struct pen *pen, enum style style, const char *glyph, int times);
void pen_next_line(struct pen *pen);
int pen_room(const struct pen *pen);
int pen_lines_left(const struct pen *pen);

/* A bar and a percentage, or only the latter where `width` is small. `share` may be NAN. */
void pen_meter(struct pen *pen, int width, double share, enum style style);

/* One upright bar, which takes `rows` lines from the pen's down. Any share above 0 shows. */
void pen_bar(struct pen *pen, int rows, int width, double share, enum style style);

/* The last `width` values as bars, with `top` as the full height. NAN leaves a gap. */
void pen_chart(struct pen *pen, int rows, int width, const float *values, int count, double top,
               enum style style);

/* The largest of the last `width` values, or NAN. */
double chart_peak(const float *values, int count, int width);

/* From good to bad as a share nears 1. */
enum style style_of_load(double share);

#endif
