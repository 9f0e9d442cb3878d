/* What the kernel must achieve in the model. */
#ifndef GPUMODEL_TARGETS_H
#define GPUMODEL_TARGETS_H

#include <stdbool.h>

#include "cases.h"

/* Names each miss on standard error. A figure that could not be taken is a miss. */
bool meets_targets(const char *case_name, const struct figure *figures);

#endif
