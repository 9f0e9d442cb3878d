/* The report of rkctl load. */
#ifndef RKCTL_LOAD_REPORT_H
#define RKCTL_LOAD_REPORT_H

#include "results.h"
#include "text.h"

json_t *report_as_json(const struct results *results);
void report_print(const struct results *results);

/* Three digits, also below 1. */
struct figure speed_figure(double rate);

#endif
