/* The two forms of `rkctl status`. */
#ifndef RKCTL_STATUS_H
#define RKCTL_STATUS_H

#include "survey.h"

void status_print_table(const struct survey *survey);
void status_print_json(const struct survey *survey);

#endif
