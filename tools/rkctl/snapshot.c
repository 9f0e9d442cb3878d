/* rkctl snapshot: what a snapshot's file holds. */
#include <errno.h>
#include <inttypes.h>
#include <rk/snapshot.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>

#include "clocks.h"
#include "command_line.h"
#include "table.h"
#include "text.h"

static bool get_actor(const rk_snapshot *snapshot, size_t index, rk_snapshot_actor_info *actor)
{
    actor->size = sizeof *actor;
    return !rk_snapshot_actor(snapshot, index, actor);
}

static bool get_link(const rk_snapshot *snapshot, size_t index, rk_snapshot_link_info *link)
{
    link->size = sizeof *link;
    return !rk_snapshot_link(snapshot, index, link);
}

static const char *kind_of(const rk_snapshot_link_info *link)
{
    return !*link->from ? "sender" : !*link->to ? "receiver" : "connection";
}

static json_t *actors_json(const rk_snapshot *snapshot)
{
    json_t *array = json_array();
    rk_snapshot_actor_info actor;
    for (size_t at = 0; get_actor(snapshot, at, &actor); at++) {
        json_t *object = json_object();
        PUT_TEXT(object, &actor, name);
        PUT_TEXT(object, &actor, type);
        PUT_COUNT(object, &actor, shards);
        PUT_COUNT(object, &actor, ended_shards);
        PUT_COUNT(object, &actor, state_version);
        PUT_COUNT(object, &actor, state_size);
        PUT_COUNT(object, &actor, keys);
        PUT_COUNT(object, &actor, processed);
        PUT_COUNT(object, &actor, dropped);
        PUT_COUNT(object, &actor, failed);
        json_put(object, "tick_time", clock_json(actor.tick_time));
        json_put(object, "clock", clock_json(actor.clock));
        PUT_COUNT(object, &actor, timers);
        json_add(array, object);
    }
    return array;
}

static json_t *links_json(const rk_snapshot *snapshot)
{
    json_t *array = json_array();
    rk_snapshot_link_info link;
    for (size_t at = 0; get_link(snapshot, at, &link); at++) {
        json_t *object = json_object();
        json_put(object, "kind", json_text(kind_of(&link)));
        PUT_TEXT(object, &link, name);
        PUT_TEXT(object, &link, from);
        PUT_COUNT(object, &link, from_port);
        PUT_TEXT(object, &link, to);
        PUT_COUNT(object, &link, to_port);
        PUT_COUNT(object, &link, messages);
        PUT_COUNT(object, &link, controls);
        PUT_COUNT(object, &link, queued);
        json_put(object, "offset", link.offset < 0 ? json_null() : json_integer(link.offset));
        json_put(object, "ended", json_boolean(link.ended));
        json_add(array, object);
    }
    return array;
}

static void print_as_json(const rk_snapshot *snapshot, rk_snapshot_info info, size_t note_size)
{
    json_t *object = json_object();
    PUT_COUNT(object, &info, format);
    json_put(object, "unix_ns", json_integer(info.unix_ns));
    PUT_COUNT(object, &info, bytes);
    json_put(object, "note_size", json_count(note_size));
    json_put(object, "actors", actors_json(snapshot));
    json_put(object, "links", links_json(snapshot));
    print_json(object);
}

static void print_actors(const rk_snapshot *snapshot)
{
    static const struct column columns[] = { { "ACTOR" },        { "TYPE" },
                                             { "SHARDS", true }, { "VERSION", true },
                                             { "KEYS", true },   { "PROCESSED", true },
                                             { "DROPS", true },  { "ERRORS", true },
                                             { "STREAM" } };
    struct table table = table_start(columns, sizeof columns / sizeof *columns);
    rk_snapshot_actor_info actor;
    for (size_t at = 0; get_actor(snapshot, at, &actor); at++) {
        table_add(&table, "%s", actor.name);
        table_add(&table, "%s", actor.type);
        table_add(&table, "%u", actor.shards);
        table_add(&table, "%u", actor.state_version);
        table_add(&table, "%" PRIu64, actor.keys);
        table_add(&table, "%" PRIu64, actor.processed);
        table_add(&table, "%" PRIu64, actor.dropped);
        table_add(&table, "%" PRIu64, actor.failed);
        table_add(&table, "%s",
                  !actor.ended_shards                 ? "open"
                  : actor.ended_shards < actor.shards ? "ending"
                                                      : "ended");
    }
    table_finish(&table);
}

static void print_clocks(const rk_snapshot *snapshot)
{
    static const struct column columns[] = { { "ACTOR" }, { "CLOCK" }, { "TIMERS", true } };
    struct table table = { 0 };
    rk_snapshot_actor_info actor;
    for (size_t at = 0; get_actor(snapshot, at, &actor); at++) {
        if (!actor.clock && !actor.timers)
            continue;
        if (!table.columns)
            table = table_start(columns, sizeof columns / sizeof *columns);
        table_add(&table, "%s", actor.name);
        table_add(&table, "%s", clock_figure(actor.clock).text);
        table_add(&table, "%" PRIu64, actor.timers);
    }
    if (table.columns)
        table_finish(&table);
}

static void add_end(struct table *table, const char *actor, uint32_t port, const char *handle)
{
    if (*actor)
        table_add(table, "%s:%u", actor, port);
    else
        table_add(table, "%s", *handle ? handle : "-");
}

static void add_count(struct table *table, bool is_known, uint64_t count)
{
    if (is_known)
        table_add(table, "%" PRIu64, count);
    else
        table_add(table, "-");
}

static void print_links(const rk_snapshot *snapshot)
{
    static const struct column columns[] = { { "LINK" },         { "FROM" },
                                             { "TO" },           { "MESSAGES", true },
                                             { "QUEUED", true }, { "FILE OFFSET", true },
                                             { "STREAM" } };
    struct table table = table_start(columns, sizeof columns / sizeof *columns);
    rk_snapshot_link_info link;
    for (size_t at = 0; get_link(snapshot, at, &link); at++) {
        table_add(&table, "%s", kind_of(&link));
        add_end(&table, link.from, link.from_port, link.name);
        add_end(&table, link.to, link.to_port, link.name);
        add_count(&table, *link.name, link.messages);
        add_count(&table, true, link.queued);
        add_count(&table, link.offset >= 0, (uint64_t)link.offset);
        table_add(&table, "%s", link.ended ? "ended" : "open");
    }
    table_finish(&table);
}

static void print_as_tables(const char *path, const rk_snapshot *snapshot, rk_snapshot_info info,
                            size_t note_size)
{
    const time_t seconds = info.unix_ns / RK_SECOND;
    struct tm parts;
    char taken[32] = "at an unknown time";
    if (gmtime_r(&seconds, &parts))
        strftime(taken, sizeof taken, "%F %T UTC", &parts);
    print_line("%s: format %" PRIu64 ", %s, taken %s, with a note of %zu bytes", path, info.format,
               bytes_figure((double)info.bytes).text, taken, note_size);
    print_actors(snapshot);
    print_clocks(snapshot);
    print_links(snapshot);
}

static int show(const char *path, bool as_json)
{
    rk_snapshot *snapshot;
    rk_snapshot_info info = { .size = sizeof info };
    size_t note_size;
    int status = rk_snapshot_load(path, &snapshot);
    status = status ? status : rk_snapshot_describe(snapshot, &info);
    (void)rk_snapshot_note(snapshot, &note_size); /* it is the program's own, and may be anything */
    if (status)
        complain("%s", rk_last_error());
    else if (as_json)
        print_as_json(snapshot, info, note_size);
    else
        print_as_tables(path, snapshot, info, note_size);
    rk_snapshot_free(snapshot);
    return !status ? RKCTL_OK : status == -ENOENT ? RKCTL_NONE_FOUND : RKCTL_PROBLEM;
}

static int run(int count, char **arguments)
{
    struct command_line line = { &snapshot_command, count, arguments };
    bool as_json = false;
    while (command_line_next(&line))
        as_json = true;
    if (!line.operands)
        return line.code;
    struct stat about;
    const bool is_folder = !stat(line.operands[0], &about) && S_ISDIR(about.st_mode);
    char *path = format_text("%s%s", line.operands[0], is_folder ? "/" RK_SNAPSHOT_FILE : "");
    const int code = show(path, as_json);
    free(path);
    return code;
}

static const struct parameter parameters[] = {
    { .value = "FILE", "a snapshot, or a runtime's snapshot folder" },
    { "json", 'j', .help = "print it for scripts" },
    { 0 },
};

const struct command snapshot_command = {
    .name = "snapshot",
    .purpose = "Check a snapshot, and show what it holds",
    .parameters = parameters,
    .exit_codes = "0 sound, 1 damaged or unreadable, 2 usage, 3 no such file.",
    .run = run,
};
