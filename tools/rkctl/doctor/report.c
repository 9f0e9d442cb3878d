#include "report.h"

#include <rk/base.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "text.h"

enum { VERDICT_WIDTH = 8, NAME_WIDTH = 24, TEXT_WIDTH = 66 };

struct report report_start(bool as_json)
{
    return (struct report){ .as_json = as_json,
                            .start_ns = rk_now_ns(),
                            .findings = must_have(json_array()) };
}

/* Breaks at spaces only, so that a path or a command's word can be copied. */
static void print_wrapped(const char *verdict, const char *name, const char *text)
{
    while (*text) {
        size_t length = strcspn(text, " ");
        for (size_t next; text[length]; length = next) {
            next = length + 1 + strcspn(text + length + 1, " ");
            if (next > TEXT_WIDTH)
                break;
        }
        print_line("%-*s %-*s %.*s", VERDICT_WIDTH, verdict, NAME_WIDTH, name, (int)length, text);
        text += length + (text[length] == ' ');
        verdict = name = "";
    }
}

static void print_finding(const struct check *check, int device, const json_t *finding,
                          bool simulated_timings)
{
    const char *remedy = json_string_value(json_object_get(finding, "remedy"));
    const bool is_of_each = check->stage == STAGE_EACH_GPU || check->stage == STAGE_EACH_OPENCL;
    char *name =
        is_of_each ? format_text("%s %d", check->name, device) : format_text("%s", check->name);
    char *text = format_text("%s%s", finding_summary(finding),
                             simulated_timings ? " [simulated: not a GPU's timings]" : "");
    print_wrapped(verdict_name(finding_verdict(finding)), name, text);
    free(text);
    free(name);
    if (remedy) {
        text = format_text("Remedy: %s.", remedy);
        print_wrapped("", "", text);
        free(text);
    }
    fflush(stdout); /* main() looks for write errors */
}

static json_t *seconds_json(int64_t ns)
{
    int64_t ms = ns / NS_PER_MS;
    return json_real((double)ms / 1000);
}

void report_add(struct report *report, const struct check *check, int device, json_t *finding,
                int64_t took_ns)
{
    enum verdict verdict = finding_verdict(finding);
    bool simulated_timings =
        report->simulated && check->times_the_gpu && verdict != VERDICT_SKIPPED;
    report->counts[verdict]++;
    if (!report->as_json)
        print_finding(check, device, finding, simulated_timings);

    json_t *entry = must_have(json_pack("{s:s, s:o}", "name", check->name, "device",
                                        device == NO_DEVICE ? json_null() : json_integer(device)));
    json_merge(entry, finding);
    json_put(entry, "simulated_timings", json_boolean(simulated_timings));
    json_put(entry, "seconds", seconds_json(took_ns));
    json_add(report->findings, entry);
}

int report_finish(struct report *report)
{
    const size_t *counts = report->counts;
    enum verdict worst = counts[VERDICT_PROBLEM]   ? VERDICT_PROBLEM
                         : counts[VERDICT_WARNING] ? VERDICT_WARNING
                                                   : VERDICT_OK;
    int64_t took_ns = rk_now_ns() - report->start_ns;
    if (report->as_json) {
        print_json(json_pack("{s:s, s:s, s:b, s:o, s:O}", "version", rk_version(), "verdict",
                             verdict_name(worst), "simulated", report->simulated, "seconds",
                             seconds_json(took_ns), "checks", report->findings));
    } else {
        putchar('\n');
        print_line("rk %s, %s. Problems: %zu, warnings: %zu, skipped: %zu, ok: %zu.", rk_version(),
                   duration_figure((double)took_ns).text, counts[VERDICT_PROBLEM],
                   counts[VERDICT_WARNING], counts[VERDICT_SKIPPED], counts[VERDICT_OK]);
        if (report->simulated)
            print_line("The GPU is simulated: nothing above was measured on a real one.");
    }
    json_decref(report->findings);
    return worst == VERDICT_PROBLEM ? RKCTL_PROBLEM : RKCTL_OK;
}
