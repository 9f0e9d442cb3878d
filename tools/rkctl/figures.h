/* Figures that may be unknown. Each gives "-" for NAN. */
#ifndef RKCTL_FIGURES_H
#define RKCTL_FIGURES_H

#include "text.h"

struct figure time_figure(double ns);
struct figure rate_figure(double count);
struct figure share_figure(double share);   /* "37%" for 0.37 */
struct figure decimal_figure(double value); /* three digits, or all before the point */
struct figure whole_figure(double value);
struct figure memory_figure(double bytes);

#endif
