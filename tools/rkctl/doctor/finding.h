/* What a check has to say. A finding is a JSON object: verdict, summary, remedy and facts. */
#ifndef RKCTL_DOCTOR_FINDING_H
#define RKCTL_DOCTOR_FINDING_H

#include <jansson.h>

#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

/* From best to worst. A warning means that rk runs, but with less than it could have. */
enum verdict { VERDICT_OK, VERDICT_SKIPPED, VERDICT_WARNING, VERDICT_PROBLEM, VERDICTS };

const char *verdict_name(enum verdict verdict);

/* Takes `facts`. It and `remedy` may be NULL. */
json_t *finding_new(enum verdict verdict, json_t *facts, const char *remedy, const char *format,
                    ...) __attribute__((format(printf, 4, 5)));

enum verdict finding_verdict(const json_t *finding);
const char *finding_summary(const json_t *finding);

/* NULL if there is no such fact. */
json_t *finding_fact(const json_t *finding, const char *name);

/* ---- Inside a check's process, which sends one line of JSON for each of these. ---- */

enum { FINDINGS_FD = 3 };

/* Says what comes next, so that a check that hangs or crashes is reported with the place. */
void announce_step(const char *step);

/* Sends the check's one finding, and frees it. */
void send_finding(json_t *finding);

/* Sends it and ends the process, without the driver's exit handlers, which may block. */
_Noreturn void end_with_finding(json_t *finding);

#define conclude(...) end_with_finding(finding_new(__VA_ARGS__))

/* The remedy for what no setting of the user's explains. */
#define REMEDY_REPORT                                                                         \
    "use RK_BACKEND=simd for now; look for Xid lines in dmesg, and send this report to rk's " \
    "maintainers"

#endif
