/* The doctor's report: a line for each finding as it comes, or one JSON document at the end. */
#ifndef RKCTL_DOCTOR_REPORT_H
#define RKCTL_DOCTOR_REPORT_H

#include <stdint.h>

#include "checks.h"
#include "finding.h"

enum { NO_DEVICE = -1 };

struct report {
    bool as_json;
    bool simulated; /* the GPU is */
    int64_t start_ns;
    json_t *findings;
    size_t counts[VERDICTS];
};

struct report report_start(bool as_json);

/* Takes the finding. */
void report_add(struct report *report, const struct check *check, int device, json_t *finding,
                int64_t took_ns);

/* Returns the exit code. */
int report_finish(struct report *report);

#endif
