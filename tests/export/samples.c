#include "samples.h"

double sample(const char *page, const char *series)
{
    char line[4096];
    snprintf(line, sizeof line, "\n%s ", series);
    const char *found = strstr(page, line);
    return found ? strtod(found + strlen(line), NULL) : NAN;
}

const char *print_metrics(void)
{
    struct outcome run = end_child(start_rkctl("metrics"), 0);
    cr_assert_eq(run.code, 0, "%s", run.errors);
    json_t *seen = json_object();
    for (const char *line = run.out, *end; (end = strchr(line, '\n')); line = end + 1) {
        const char *value = memrchr(line, ' ', (size_t)(end - line));
        cr_assert_not_null(value);
        size_t length = (size_t)((*line == '#' ? end : value) - line);
        if (json_object_getn(seen, line, length))
            cr_assert_fail("twice: %.*s", (int)length, line);
        if (json_object_setn_new(seen, line, length, json_true()) != 0)
            cr_assert_fail("not UTF-8: %.*s", (int)length, line);
    }
    json_decref(seen);
    return run.out;
}

void await_publication(const char *name)
{
    rk_runtime_stats runtime;
    int64_t now = rk_now_ns();
    WAIT_UNTIL(read_figures(name, &runtime, NULL) == 0 && runtime.collected_ns > now)
}

struct server start_server(const char *listen, const char *name)
{
    struct server server = { start_rkctl("metrics", "--listen", listen, name) };
    WAIT_UNTIL(strchr(written_to(server.child.out), '\n'));
    const char *line = written_to(server.child.out);
    cr_assert_eq(sscanf(line, "%95s", server.url), 1);
    cr_assert_eq(sscanf(line, "http://%63[^/]", server.address), 1);
    return server;
}

void exchange(const struct rig *rig, int count, uint64_t message)
{
    for (int at = 0; at < count; at++) {
        uint64_t reply;
        MUST(rk_send(rig->sender, 0, &message, sizeof message, PATIENCE));
        receive(rig->receiver, &reply, sizeof reply);
        MUST_EQUAL(reply, message);
    }
    MUST(rk_drain(rig->actor, PATIENCE));
}
