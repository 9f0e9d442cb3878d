#include "taps.h"

#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "program.h"

enum { LOWPASS_TAPS = 127, SHOWN_BYTES = 40 };

static void add_tap(fir_taps *taps, const char *path, size_t line, const char *text, size_t length)
{
    if (strspn(text, " \t\r\n") == length)
        return;

    const size_t end = strcspn(text, "\r\n");
    double tap;
    if (!parse_number(text, length, &tap) || fabs(tap) > FLT_MAX)
        fail("%s: line %zu: '%.*s' is not a tap; write one finite number a line, like -0.25 or "
             "1e-3, and end lines with LF or CRLF",
             path, line, (int)(end < SHOWN_BYTES ? end : SHOWN_BYTES), text);
    if (taps->count == FIR_MAX_TAPS)
        fail("%s: line %zu: more than %d taps", path, line, FIR_MAX_TAPS);
    taps->h[taps->count++] = (float)tap;
}

void read_taps(const char *path, fir_taps *taps)
{
    FILE *file = fopen(path, "r");
    if (!file)
        fail("cannot open %s: %s", path, strerror(errno));

    char *text = NULL;
    size_t capacity = 0;
    ssize_t length;
    taps->count = 0;
    for (size_t line = 1; (length = getline(&text, &capacity, file)) >= 0; line++) {
        const size_t mark = line == 1 ? byte_order_mark(path, text, (size_t)length) : 0;
        add_tap(taps, path, line, text + mark, (size_t)length - mark);
    }
    if (!feof(file) || fclose(file) != 0)
        fail("cannot read %s: %s", path, strerror(errno));
    free(text);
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
