#include "fast_share.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LEAST_PERCENT = 95, NAP_US = 50000, MOST_NAPS = 4800 };

child start_on_gpu(const char *command)
{
    const char *backend = getenv("RK_BACKEND");
    if (!backend || strcmp(backend, "cuda") != 0)
        cr_skip_test("this needs RK_BACKEND=cuda");
    cr_assert(setenv("RK_STATS_DIR", keep(realpath("..", NULL)), 1) == 0);
    return start(command);
}

/* NULL while the program has no runtime yet. */
static json_t *read_actors(void)
{
    json_t *status = json_loads(run("rkctl status --json").out, 0, NULL);
    const json_t *runtime = json_array_get(json_object_get(status, "runtimes"), 0);
    json_t *actors = json_incref(json_object_get(runtime, "actors"));
    json_decref(status);
    return actors;
}

static int64_t figure(const json_t *actor, const char *name)
{
    return json_integer_value(json_object_get(actor, name));
}

/* The first figures, of those collected after `since_ns`, in which the last actor is that far. */
static json_t *await_figures(const child *running, size_t count, int64_t messages, int64_t since_ns)
{
    for (int naps = 0; naps < MOST_NAPS; naps++) {
        json_t *actors = read_actors();
        const json_t *last = json_array_get(actors, count - 1);
        if (figure(last, "messages_processed") >= messages &&
            figure(last, "collected_ns") > since_ns)
            return actors;
        json_decref(actors);
        assert_running(running);
        usleep(NAP_US);
    }
    cr_assert_fail("gave up waiting for %lld messages", (long long)messages);
    return NULL;
}

/* The words of a kernel's report arrive one by one, so the first figures that show the last message
 * may not count it as fast yet. */
void expect_mostly_fast(const child *running, size_t actors, int64_t messages)
{
    json_t *early = await_figures(running, actors, messages, 0);
    json_t *settled = await_figures(running, actors, messages,
                                    figure(json_array_get(early, actors - 1), "collected_ns"));
    cr_expect_eq(json_array_size(settled), actors);
    for (size_t at = 0; at < json_array_size(settled); at++) {
        const json_t *actor = json_array_get(settled, at);
        const long long fast = figure(actor, "messages_fast"),
                        processed = figure(actor, "messages_processed");
        const char *share =
            format("%s: %lld of %lld messages were fast",
                   json_string_value(json_object_get(actor, "name")), fast, processed);
        cr_log_info("%s", share);
        cr_expect(processed > 0 && 100 * fast >= LEAST_PERCENT * processed, "%s", share);
    }
    json_decref(early);
    json_decref(settled);
}
