#include "top/pen.h"

#include <curses.h>
#include <langinfo.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "figures.h"

enum { LONGEST_TEXT = 1024, PERCENT_WIDTH = 5 };

/* clang-format off */
static const struct glyphs unicode = {
    "─", "│", { "╭", "╮", "╰", "╯" }, "├", "└",
    "▸", "▹", "○", "▶", "◀", "·", "…", "↑", "↓",
    "■", "·", { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" },
};
static const struct glyphs ascii = {
    "-", "|", { "+", "+", "+", "+" }, "|", "`",
    "-", "~", "o", ">", "<", "|", "~", "^", "v",
    "#", ".", { ".", ".", ":", ":", "=", "=", "#", "#" },
};
/* clang-format on */

const struct glyphs *glyphs = &ascii;

static const struct {
    attr_t attributes;
    short colour; /* 0 for the terminal's own */
} looks[STYLES] = {
    [FAINT] = { A_DIM },
    [STRONG] = { A_BOLD },
    [CHOSEN] = { A_REVERSE | A_BOLD, COLOR_CYAN },
    [ACCENT] = { A_NORMAL, COLOR_CYAN },
    [HEADING] = { A_BOLD, COLOR_CYAN },
    [GOOD] = { A_NORMAL, COLOR_GREEN },
    [WARNING] = { A_NORMAL, COLOR_YELLOW },
    [BAD] = { A_BOLD, COLOR_RED },
    [COOL] = { A_NORMAL, COLOR_MAGENTA },
};

static bool is_coloured;

void pens_prepare(void)
{
    const char *refusal = getenv("NO_COLOR");
    glyphs = strcmp(nl_langinfo(CODESET), "UTF-8") == 0 ? &unicode : &ascii;
    is_coloured = !(refusal && *refusal) && has_colors() && start_color() == OK;
    short background = is_coloured && use_default_colors() == OK ? -1 : COLOR_BLACK;
    for (short style = 1; is_coloured && style < STYLES; style++)
        if (looks[style].colour)
            init_pair(style, looks[style].colour, background);
}

int pen_room(const struct pen *pen)
{
    return pen->area.columns > pen->column ? pen->area.columns - pen->column : 0;
}

int pen_lines_left(const struct pen *pen)
{
    return pen->area.rows - pen->row;
}

void pen_next_line(struct pen *pen)
{
    pen->row++;
    pen->column = 0;
}

static bool is_in_view(const struct pen *pen)
{
    return pen->row >= 0 && pen->row < pen->area.rows && pen_room(pen) > 0;
}

static short pair_of(enum style style)
{
    return is_coloured && looks[style].colour ? (short)style : 0;
}

/* The text must be safe, and fit. */
static void put(struct pen *pen, enum style style, const char *text, size_t bytes, int width)
{
    if (is_in_view(pen) && width > 0) {
        attr_set(looks[style].attributes, pair_of(style), NULL);
        mvaddnstr(pen->area.top + pen->row, pen->area.left + pen->column, text, (int)bytes);
    }
    pen->column += width;
}

/* The bytes of safe text that fit into *width columns, which becomes the columns that they take. */
static size_t fit(const char *text, int *width)
{
    size_t bytes = 0;
    int taken = 0;
    while (text[bytes]) {
        wchar_t character = (unsigned char)text[bytes];
        size_t length =
            character < 0x80 ? 1 : mbrtowc(&character, text + bytes, 4, &(mbstate_t){ 0 });
        if (length > 4)
            break;
        int columns = length == 1 ? 1 : wcwidth(character);
        if (taken + columns > *width)
            break;
        taken += columns;
        bytes += length;
    }
    *width = taken;
    return bytes;
}

static void put_within(struct pen *pen, int room, bool to_the_right, enum style style,
                       const char *text)
{
    char *safe = terminal_text(text);
    int width = room;
    size_t bytes = fit(safe, &width);
    bool is_cut = safe[bytes] && room > 0;
    if (is_cut) {
        width = room - 1;
        bytes = fit(safe, &width);
    }
    pen->column += to_the_right ? room - width - is_cut : 0;
    put(pen, style, safe, bytes, width);
    pen_repeat(pen, style, glyphs->cut, is_cut);
    free(safe);
}

void pen_print(struct pen *pen, enum style style, const char *format, ...)
{
    char text[LONGEST_TEXT];
    va_list list;
    va_start(list, format);
    vsnprintf(text, sizeof text, format, list);
    va_end(list);
    put_within(pen, pen_room(pen), false, style, text);
}

void pen_cell(struct pen *pen, int width, enum style style, const char *format, ...)
{
    char text[LONGEST_TEXT];
    va_list list;
    va_start(list, format);
    vsnprintf(text, sizeof text, format, list);
    va_end(list);
    int end = pen->column + abs(width);
    put_within(pen, abs(width) < pen_room(pen) ? abs(width) : pen_room(pen), width > 0, style,
               text);
    pen->column = end;
}

void pen_wrap(struct pen *pen, enum style style, const char *text)
{
    char *safe = terminal_text(text);
    const char *rest = safe;
    int indent = pen->column;
    size_t bytes;
    do {
        pen->column = indent;
        int width = pen_room(pen);
        bytes = fit(rest, &width);
        const char *space = rest[bytes] ? memrchr(rest, ' ', bytes + 1) : NULL;
        bytes = space && space > rest ? (size_t)(space - rest) : bytes;
        put(pen, style, rest, bytes, width);
        rest += bytes + strspn(rest + bytes, " ");
        pen_next_line(pen);
    } while (*rest && bytes);
    free(safe);
}

void pen_repeat(struct pen *pen, enum style style, const char *glyph, int times)
{
    if (times <= 0)
        return;
    if (is_in_view(pen)) {
        wchar_t characters[2] = { (unsigned char)*glyph };
        cchar_t cell;
        if (glyph[1])
            mbrtowc(characters, glyph, strlen(glyph), &(mbstate_t){ 0 });
        attr_set(A_NORMAL, 0, NULL);
        setcchar(&cell, characters, looks[style].attributes, pair_of(style), NULL);
        mvhline_set(pen->area.top + pen->row, pen->area.left + pen->column, &cell,
                    times < pen_room(pen) ? times : pen_room(pen));
    }
    pen->column += times;
}

static void draw_sides(struct area area)
{
    struct pen pen = { area };
    for (pen.row = 1; pen.row < area.rows; pen.row++) {
        bool is_bottom = pen.row == area.rows - 1;
        pen.column = 0;
        pen_repeat(&pen, FAINT, is_bottom ? glyphs->corners[2] : glyphs->down, 1);
        pen_repeat(&pen, FAINT, glyphs->across, is_bottom ? area.columns - 2 : 0);
        pen.column = area.columns - 1;
        pen_repeat(&pen, FAINT, is_bottom ? glyphs->corners[3] : glyphs->down, 1);
    }
}

struct pen pen_in_frame(struct area area, bool boxed, const char *title, const char *note)
{
    struct pen pen = { area };
    pen_repeat(&pen, FAINT, glyphs->corners[0], boxed);
    pen_repeat(&pen, FAINT, glyphs->across, 1);
    pen.area.columns -= 1 + boxed;
    pen_print(&pen, HEADING, " %s ", title);
    if (note && *note)
        pen_print(&pen, PLAIN, "%s ", note);
    pen.area = area;
    pen_repeat(&pen, FAINT, glyphs->across, pen_room(&pen) - boxed);
    pen_repeat(&pen, FAINT, glyphs->corners[1], boxed);
    if (boxed)
        draw_sides(area);
    int margin = boxed ? 2 : 1;
    return (struct pen){ { area.top + 1, area.left + margin, area.rows - 1 - boxed,
                           area.columns - 2 * margin + !boxed } };
}

void pen_meter(struct pen *pen, int width, double share, enum style style)
{
    int cells = width > PERCENT_WIDTH + 2 ? width - PERCENT_WIDTH : 0;
    if (isfinite(share)) {
        int filled = (int)lround(fmin(fmax(share, 0), 1) * cells);
        pen_repeat(pen, style, glyphs->filled, filled);
        pen_repeat(pen, FAINT, glyphs->unfilled, cells - filled);
    } else {
        pen->column += cells;
    }
    pen_cell(pen, width - cells, isfinite(share) ? PLAIN : FAINT, "%s", share_figure(share).text);
}

void pen_bar(struct pen *pen, int rows, int width, double share, enum style style)
{
    int eighths = share > 0 ? (int)fmax(round(fmin(share, 1) * rows * 8), 1) : 0;
    struct pen brush = *pen;
    for (brush.row += rows - 1; eighths > 0; brush.row--, eighths -= 8) {
        brush.column = pen->column;
        pen_repeat(&brush, style, glyphs->eighths[eighths < 8 ? eighths - 1 : 7], width);
    }
    pen->column += width;
}

void pen_chart(struct pen *pen, int rows, int width, const float *values, int count, double top,
               enum style style)
{
    for (int at = count - width; at < count; at++) {
        double value = at < 0 ? NAN : values[at];
        struct pen floor = { pen->area, pen->row + rows - 1, pen->column };
        pen_repeat(&floor, FAINT, "_", value == 0 && rows > 0);
        pen_bar(pen, rows, 1, value > 0 ? value / top : 0, style);
    }
}

double chart_peak(const float *values, int count, int width)
{
    double peak = NAN;
    for (int at = count > width ? count - width : 0; at < count; at++)
        peak = fmax(peak, values[at]);
    return peak;
}

enum style style_of_load(double share)
{
    return share >= 0.85 ? BAD : share >= 0.5 ? WARNING : GOOD;
}
