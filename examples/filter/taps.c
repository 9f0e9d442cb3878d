#include "taps.h"

#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "program.h"

#define DIGITS "0123456789"

enum { LOWPASS_TAPS = 127, MAX_FILE_BYTES = 1 << 20 };

typedef struct reader {
    const char *path;
    size_t line;
    int rows, variables;
    fir_taps *taps;
} reader;

static _Noreturn void refuse(const reader *self, const char *text, const char *cause)
{
    fail("%s: line %zu: '%.40s' %s", self->path, self->line, text, cause);
}

static void add_tap(reader *self, char *text)
{
    char *last = text + strlen(text) - 1;
    if (last > text && *text == '"' && *last == '"') {
        *last = 0;
        text++;
    }
    double tap;
    if (!parse_number(text, strlen(text), &tap) || fabs(tap) > FLT_MAX)
        refuse(
            self, text,
            "is not a tap; write a finite number like -0.25 or 1e-3, or start a comment with '# '");
    if (self->taps->count == FIR_MAX_TAPS)
        fail("%s: line %zu: more than %d taps", self->path, self->line, FIR_MAX_TAPS);
    self->taps->h[self->taps->count++] = (float)tap;
}

/* Half of the world writes 0.5 as 0,5. */
static bool may_have_decimal_comma(const char *word)
{
    const char *comma = word + strspn(word, "+-" DIGITS);
    if (comma == word || *comma != ',' || strspn(comma + 1, DIGITS) == 0)
        return false;
    const char *rest = comma + 1 + strspn(comma + 1, DIGITS "eE+-");
    return rest[strspn(rest, ",")] == 0;
}

/* A comment needs a blank after its #, or a spreadsheet's #DIV/0! would pass for one. */
static void remove_comment(reader *self, char *line)
{
    char *comment = strchr(line, '#');
    if (!comment || !strchr(" \t", comment[1]))
        return;
    /* Octave saves several variables in one file, and a range as its ends and its step. */
    self->variables += strstr(comment, "# name: ") == comment;
    if (self->variables > 1 || strstr(comment, "# base, limit") == comment)
        refuse(self, comment, "starts a second variable or a range; save one vector alone");
    *comment = 0;
}

/* Empty fields at the end of a row are only a spreadsheet's padding. */
static bool has_gap(const char *line)
{
    for (const char *field = line; field[strspn(field, " \t,;")];) {
        if (strchr(",;", field[strspn(field, " \t")]))
            return true;
        field += strcspn(field, ",;");
        field += *field != 0;
    }
    return false;
}

static void read_line(reader *self, char *line)
{
    const int before = self->taps->count;
    remove_comment(self, line);
    if (has_gap(line))
        refuse(self, line, "has an empty field; write 0 there");
    for (char *word; (word = strsep(&line, " \t;"));) {
        if (may_have_decimal_comma(word))
            refuse(self, word,
                   "may be one tap or two; write '.' as the point, or a blank after the comma");
        for (char *number; (number = strsep(&word, ","));)
            if (*number)
                add_tap(self, number);
    }
    self->rows += self->taps->count > before;
    if (self->rows > 1 && self->taps->count > self->rows)
        fail("%s: line %zu: this makes a table; give one row or one column of taps", self->path,
             self->line);
}

void read_taps(const char *path, fir_taps *taps)
{
    static char bytes[MAX_FILE_BYTES + 1];
    FILE *file = fopen(path, "r");
    if (!file)
        fail("cannot open %s: %s", path, strerror(errno));
    const size_t length = fread(bytes, 1, sizeof bytes, file);
    if (ferror(file) || fclose(file) != 0)
        fail("cannot read %s: %s", path, strerror(errno));
    if (length > MAX_FILE_BYTES)
        fail("%s is longer than the %d bytes that a file of taps may have", path, MAX_FILE_BYTES);
    char *text = bytes + byte_order_mark(path, bytes, length);
    if (strlen(bytes) != length)
        fail("%s holds a zero byte; save the taps as text", path);

    reader self = { .path = path, .taps = taps };
    taps->count = 0;
    for (self.line = 1; *text; self.line++) {
        char *line = text, *end = text + strcspn(text, "\r\n");
        text = end + (strncmp(end, "\r\n", 2) == 0 ? 2 : *end != 0);
        *end = 0;
        read_line(&self, line);
    }
    if (taps->count == 0)
        fail("%s holds no taps", path);
}

void design_lowpass(double cutoff, fir_taps *taps)
{
    double h[LOWPASS_TAPS], gain = 0;
    for (int n = 0; n < LOWPASS_TAPS; n++) {
        const double phase = M_PI * cutoff * (2 * n - (LOWPASS_TAPS - 1));
        const double window = 0.54 - 0.46 * cos(2 * M_PI * n / (LOWPASS_TAPS - 1));
        h[n] = window * (phase == 0 ? 1 : sin(phase) / phase);
        gain += h[n];
    }
    taps->count = LOWPASS_TAPS;
    for (int n = 0; n < LOWPASS_TAPS; n++)
        taps->h[n] = (float)(h[n] / gain);
}
