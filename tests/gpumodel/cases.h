/* What the model estimates. */
#ifndef GPUMODEL_CASES_H
#define GPUMODEL_CASES_H

#include <stddef.h>

enum { MOST_FIGURES = 6 };

/* The list ends at the first figure without a name. A value that could not be taken is NAN. */
struct figures {
    struct figure {
        const char *name;
        double value;
    } list[MOST_FIGURES + 1];
};

struct model_case {
    const char *name;
    struct figures (*run)(void);
};

/* It ends with a NULL name. */
extern const struct model_case cases[];

/* The round trip of the bare flag, which some targets are multiples of. */
double flag_ns(void);

/* How many windows of messages a flow is timed for. 0 leaves that to each case. */
extern size_t flow_windows;

#endif
