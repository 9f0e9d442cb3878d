#include "settings.h"

#include <ctype.h>
#include <inttypes.h>
#include <rk/graph.h>
#include <rk/runtime.h>
#include <stdlib.h>
#include <string.h>

#include "text.h"
#include "top/top.h"

#define WORD_AT(words, at) ((at) < sizeof(words) / sizeof *(words) ? (words)[at] : NULL)

const char *backend_word(uint64_t backend)
{
    static const char *const words[] = { "simd", "cuda", "opencl", "all" };
    return WORD_AT(words, backend);
}

const char *level_word(uint64_t level)
{
    static const char *const words[] = { "idle", "light", "medium", "heavy", "stress" };
    return WORD_AT(words, level);
}

const char *workload_word(uint64_t workload)
{
    return workload == LOAD_IN_TURN ? "all" : rk_workload_name((rk_workload)workload);
}

/* Pairs of off and on. */
static const char *switch_word(uint64_t at)
{
    static const char *const words[] = { "off", "on", "false", "true", "no", "yes", "0", "1" };
    return WORD_AT(words, at);
}

#define AT(field) offsetof(struct settings, field)

/* A setting is a word, or else a number. */
static const struct form {
    const char *name;
    size_t offset;
    const char *(*word)(uint64_t value);
    const char *number;
    uint64_t least, most;
} forms[SETTING_COUNT] = {
    { "refresh", AT(refresh_ms), .number = "a whole number of milliseconds",
      TOP_SHORTEST_REFRESH_MS, TOP_LONGEST_REFRESH_MS },
    { "device", AT(device), .number = "a GPU's index", 0, 1023 },
    { "backend", AT(backend), .word = backend_word },
    { "load", AT(level), .word = level_word },
    { "workload", AT(workload), .word = workload_word },
    { "size", AT(size), .number = "a whole number of elements", 1, RK_WORKLOAD_MAX_FLOATS },
    { "threads", AT(threads), .number = "a whole number", 1, RK_MAX_SHARDS },
    { "deterministic", AT(deterministic), .word = switch_word },
    { "show-fps", AT(show_fps), .word = switch_word },
};

struct settings settings_default(void)
{
    uint32_t cpus = rk_usable_cpus();
    return (struct settings){ .refresh_ms = TOP_DEFAULT_REFRESH_MS,
                              .backend = LOAD_ALL,
                              .size = 1 << 20,
                              .threads = cpus < RK_MAX_SHARDS ? cpus : RK_MAX_SHARDS };
}

bool settings_include(const struct settings *settings, rk_workload workload)
{
    return settings->workload == LOAD_IN_TURN || settings->workload == workload;
}

const char *setting_name(enum setting setting)
{
    return forms[setting].name;
}

static bool spells(const char *text, const char *name)
{
    for (; *name; name++, text++)
        if (*name != (*text == '_' ? '-' : tolower((unsigned char)*text)))
            return false;
    return !*text;
}

enum setting setting_named(const char *name)
{
    enum setting setting = 0;
    while (setting < SETTING_COUNT && !spells(name, forms[setting].name))
        setting++;
    return setting;
}

uint64_t *setting_in(struct settings *settings, enum setting setting)
{
    return (uint64_t *)(void *)((char *)settings + forms[setting].offset);
}

/* Digits, perhaps in groups of three as in 1,048,576. */
static bool parse_whole(const char *text, uint64_t most, uint64_t *value)
{
    static const char digits[] = "0123456789";
    size_t first_group = strspn(text, digits);
    if (!first_group || (text[first_group] && (first_group > 3 || *text == '0')))
        return false;
    for (*value = 0; *text && *value <= most; text++) {
        if (strchr(digits, *text))
            *value = *value * 10 + (uint64_t)(*text - '0');
        else if (!strchr(",_", *text) || strspn(text + 1, digits) != 3)
            return false;
    }
    return *value <= most;
}

static char *refuse_word(const struct form *form, const char *text)
{
    if (form->word == switch_word)
        return format_text("%s is on or off, not '%.80s'", form->name, text);
    char list[128], *end = list;
    for (uint64_t at = 0; form->word(at); at++)
        end = stpcpy(stpcpy(end, !at ? "" : form->word(at + 1) ? ", " : " or "), form->word(at));
    return format_text("%s is %s, not '%.80s'", form->name, list, text);
}

char *setting_parse(enum setting setting, const char *text, uint64_t *value)
{
    const struct form *form = &forms[setting];
    if (!form->word)
        return parse_whole(text, form->most, value) && *value >= form->least
                   ? NULL
                   : format_text("%s is %s from %" PRIu64 " to %" PRIu64 ", not '%.80s'",
                                 form->name, form->number, form->least, form->most, text);
    for (uint64_t at = 0; form->word(at); at++) {
        if (spells(text, form->word(at))) {
            *value = form->word == switch_word ? at % 2 : at;
            return NULL;
        }
    }
    return refuse_word(form, text);
}
