#include "finding.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "text.h"

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[VERDICTS] = { "ok", "skipped", "warning", "problem" };
    return names[verdict];
}

json_t *finding_new(enum verdict verdict, json_t *facts, const char *remedy, const char *format,
                    ...)
{
    char summary[1024];
    va_list list;
    va_start(list, format);
    vsnprintf(summary, sizeof summary, format, list);
    va_end(list);
    return must_have(json_pack("{s:s, s:o, s:o, s:o}", "verdict", verdict_name(verdict), "summary",
                               json_text(summary), "remedy", json_text(remedy), "facts",
                               facts ? facts : json_object()));
}

enum verdict finding_verdict(const json_t *finding)
{
    const char *name = json_string_value(json_object_get(finding, "verdict"));
    for (enum verdict verdict = VERDICT_OK; name && verdict < VERDICTS; verdict++)
        if (strcmp(name, verdict_name(verdict)) == 0)
            return verdict;
    return VERDICT_PROBLEM;
}

const char *finding_summary(const json_t *finding)
{
    const char *summary = json_string_value(json_object_get(finding, "summary"));
    return summary ? summary : "";
}

json_t *finding_fact(const json_t *finding, const char *name)
{
    return json_object_get(json_object_get(finding, "facts"), name);
}

static void send_line(json_t *value)
{
    char *line = must_have(json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY));
    if (dprintf(FINDINGS_FD, "%s\n", line) < 0) {
        complain("'rkctl probe' reports to 'rkctl doctor', and cannot be run by itself");
        _exit(RKCTL_USAGE);
    }
    free(line);
    json_decref(value);
}

void announce_step(const char *step)
{
    send_line(json_text(step));
}

void send_finding(json_t *finding)
{
    send_line(finding);
}

void end_with_finding(json_t *finding)
{
    send_line(finding);
    _exit(RKCTL_OK);
}
