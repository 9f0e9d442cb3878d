/* rkctl profile: switches the tile profiler, or prints its figures. */
#include <errno.h>
#include <math.h>
#include <rk/control.h>
#include <stdio.h>
#include <string.h>

#include "command_line.h"
#include "status_json.h"
#include "steer.h"
#include "table.h"
#include "tiles.h"

struct request {
    const char *runtime, *actor; /* NULL for every actor */
    rk_profiler_action action;
    int64_t timeout_ns;
    json_t *actors; /* for --json, or NULL */
    size_t shown;
};

typedef int actor_fn(struct request *request, const rk_stats *file, size_t index,
                     const rk_actor_stats *actor);

static int for_each_actor(struct request *request, actor_fn *visit)
{
    rk_stats *file;
    rk_runtime_stats runtime = { .size = sizeof runtime };
    int status = rk_stats_read(request->runtime, &file);
    if (status)
        return status;
    status = rk_stats_runtime(file, &runtime);
    for (size_t at = 0; status == 0 && at < runtime.actors; at++) {
        rk_actor_stats actor = { .size = sizeof actor };
        status = rk_stats_actor(file, at, &actor);
        if (status == 0 && (!request->actor || strcmp(actor.name, request->actor) == 0))
            status = visit(request, file, at, &actor);
    }
    rk_stats_free(file);
    return status;
}

/* One that was stopped, or has failed, has no profiler left to switch. */
static int switch_actor(struct request *request, const rk_stats *file, size_t index,
                        const rk_actor_stats *actor)
{
    (void)file, (void)index;
    int status =
        rk_control_profile(request->runtime, actor->name, request->action, request->timeout_ns);
    return status == -EPIPE ? 0 : status;
}

static json_t *json_measured(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *describe_level(const struct tile_figures *level)
{
    json_t *object = tile_json(&level->stats);
    if (json_is_null(object))
        return object;
    json_put(object, "gflops", json_measured(level->gflops));
    json_put(object, "intensity", json_measured(level->intensity));
    json_put(object, "efficiency", json_measured(level->efficiency));
    return object;
}

static json_t *describe_actor(const rk_actor_stats *actor, const struct tile_figures *levels)
{
    json_t *object = must_have(json_object());
    json_put(object, "name", json_text(actor->name));
    json_put(object, "profiled", json_boolean(actor->profiled));
    for (rk_tile_level level = 0; level < RK_TILE_LEVELS; level++)
        json_put(object, rk_tile_level_name(level), describe_level(&levels[level]));
    return object;
}

static void print_actor(const rk_actor_stats *actor, const struct tile_figures *levels)
{
    static const struct column columns[] = {
        { "" }, { "MACRO", true }, { "MIDI", true }, { "MICRO", true }
    };
    print_line("%s: profiler %s%s", actor->name, actor->profiled ? "on" : "off",
               tiles_exist(levels) ? "" : ", no tiles");
    if (!tiles_exist(levels))
        return;
    struct table table = table_start(columns, sizeof columns / sizeof *columns);
    for (int figure = 0; figure < TILE_FIGURES; figure++) {
        table_add(&table, "%s", tile_headings[figure]);
        for (int level = 0; level < RK_TILE_LEVELS; level++)
            table_add(&table, "%s", tile_figure(&levels[level], figure).text);
    }
    table_finish(&table);
}

static int show_actor(struct request *request, const rk_stats *file, size_t index,
                      const rk_actor_stats *actor)
{
    struct tile_figures levels[RK_TILE_LEVELS];
    int status = tiles_read(file, index, levels);
    if (status)
        return status;
    if (request->actors)
        json_add(request->actors, describe_actor(actor, levels));
    else
        print_actor(actor, levels);
    request->shown++;
    return 0;
}

static int show(struct request *request, bool as_json)
{
    request->actors = as_json ? must_have(json_array()) : NULL;
    int code = steer_conclude(for_each_actor(request, show_actor));
    if (code == RKCTL_OK && request->actor && !request->shown) {
        complain("the runtime '%s' has no actor named '%s'", request->runtime, request->actor);
        code = RKCTL_NONE_FOUND;
    }
    if (code == RKCTL_OK && as_json)
        print_json(json_pack("{sO}", "actors", request->actors));
    json_decref(request->actors);
    return code;
}

static int carry_out(struct request *request, const char *verb, bool as_json)
{
    static const char *const verbs[] = {
        [RK_PROFILER_OFF] = "off", [RK_PROFILER_ON] = "on", [RK_PROFILER_RESET] = "reset"
    };
    if (strcmp(verb, "show") == 0)
        return show(request, as_json);
    while (request->action <= RK_PROFILER_RESET && strcmp(verb, verbs[request->action]) != 0)
        request->action++;
    if (request->action > RK_PROFILER_RESET)
        return command_misused(&profile_command, "the last word is on, off, reset or show, not",
                               verb);
    if (as_json)
        return command_misused(&profile_command, "--json goes with show, not with", verb);
    return steer_conclude(request->actor ? rk_control_profile(request->runtime, request->actor,
                                                              request->action, request->timeout_ns)
                                         : for_each_actor(request, switch_actor));
}

static int run(int count, char **arguments)
{
    struct command_line line = { &profile_command, count, arguments };
    struct request request = { .timeout_ns = STEER_TIMEOUT_NS };
    bool as_json = false;
    for (int key; (key = command_line_next(&line));) {
        if (key == 'j')
            as_json = true;
        else if ((request.timeout_ns = steer_parse_timeout(line.value)) == 0)
            return command_misused(&profile_command, "the timeout is seconds above 0, not",
                                   line.value);
    }
    if (!line.operands)
        return line.code;
    request.runtime = line.operands[0];
    request.actor = line.operands[2] ? line.operands[1] : NULL;
    return carry_out(&request, arguments[count - 1], as_json);
}

static const struct parameter parameters[] = {
    { RUNTIME_OPERAND },
    { .value = "ACTOR", "only this one; default all that there are now", .is_optional = true },
    { .value = "on|off|reset|show", "what to do" },
    { "json", 'j', .help = "with show: for scripts" },
    { STEER_TIMEOUT_OPTION },
    { 0 },
};

const struct command profile_command = {
    .name = "profile",
    .purpose = "Switch or reset the tile profiler, or print its figures",
    .parameters = parameters,
    .exit_codes = STEER_EXIT_CODES,
    .run = run,
};
