/* Comparing a run with the JSON report of an earlier one. */
#ifndef RKCTL_LOAD_BASELINE_H
#define RKCTL_LOAD_BASELINE_H

#include <jansson.h>
#include <stdbool.h>

/* Complains and returns NULL unless the file is the report of a run that measured something. */
json_t *baseline_read(const char *path);

/* False, after complaints, if the two differ in settings. `report` need not have figures yet. */
bool baseline_is_comparable(const char *path, json_t *baseline, json_t *report);

/* An array with `workload`, `backend`, `baseline_gflops`, `gflops`, `change_percent` and
 * `regression`: first for the whole run and then, if it has several, for each part. */
json_t *baseline_compare(json_t *baseline, json_t *report, double allowed_percent);

void baseline_print(json_t *comparisons);

/* Complains of each regression, and returns whether there is one. */
bool baseline_complain(json_t *comparisons, double allowed_percent);

#endif
