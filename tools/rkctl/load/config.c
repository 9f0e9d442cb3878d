#include "config.h"

#include <ini.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "text.h"
#include "text_file.h"

#define BLANKS " \t"

enum { MOST_COMPLAINTS = 10 };

struct reading {
    const char *path;
    const char *rest; /* of the text */
    int line, complaints;
    int set_on_line[SETTING_COUNT];
    struct settings *settings;
};

static bool is_ascii(const char *text)
{
    while (*text && (unsigned char)*text < 0x80)
        text++;
    return !*text;
}

/* Takes `problem`. A no-break space or a curly quote in it would look like the plain one. */
static void refuse(struct reading *reading, int line, char *problem)
{
    complain("%s, line %d: %s%s", reading->path, line, problem,
             is_ascii(problem) ? "" : " (the line has a character that is not ASCII)");
    free(problem);
    reading->complaints++;
}

/* The length of a line without its comment and the blanks before that. */
static size_t length_before_comment(const char *line, size_t length)
{
    size_t kept = 0;
    for (size_t at = 0; at < length; at++) {
        if (strchr("#;", line[at]) && (at == 0 || at > kept))
            break;
        if (!strchr(BLANKS, line[at]))
            kept = at + 1;
    }
    return kept;
}

/* Feeds inih, and counts the lines, of which it tells a handler nothing. Left to itself it would
 * split a long comment in two, and join an indented key to the value above. */
static char *next_line(char *line, int capacity, void *context)
{
    struct reading *reading = context;
    if (!*reading->rest || reading->complaints >= MOST_COMPLAINTS)
        return NULL;
    const char *start = reading->rest + strspn(reading->rest, BLANKS);
    const char *end = start + strcspn(start, "\r\n");
    reading->rest = end + (strncmp(end, "\r\n", 2) == 0 ? 2 : *end != '\0');
    reading->line++;

    size_t length = length_before_comment(start, (size_t)(end - start));
    size_t most = (size_t)capacity - sizeof "\r\n";
    if (length > most) {
        refuse(reading, reading->line,
               format_text("it is longer than %zu bytes, not counting a comment", most));
        length = 0;
    }
    memcpy(mempcpy(line, start, length), "\n", sizeof "\n");
    return line;
}

static char *unquoted(const char *text)
{
    size_t length = strlen(text);
    bool quoted = length >= 2 && strchr("\"'", *text) && text[length - 1] == *text;
    return must_have(quoted ? strndup(text + 1, length - 2) : strdup(text));
}

static char *refuse_key(const char *key)
{
    char list[256], *end = list;
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
        end = stpcpy(stpcpy(end, setting ? ", " : ""), setting_name(setting));
    return format_text("unknown key '%s'; the keys are %s", key, list);
}

/* Returns NULL, or what is wrong. */
static char *assign(struct reading *reading, const char *key, const char *text)
{
    enum setting setting = setting_named(key);
    if (setting == SETTING_COUNT)
        return refuse_key(key);
    uint64_t value, *field = setting_in(reading->settings, setting);
    char *problem = setting_parse(setting, text, &value);
    if (problem)
        return problem;
    if (reading->set_on_line[setting] && *field != value)
        return format_text("%s has another value on line %d; keep one of the two",
                           setting_name(setting), reading->set_on_line[setting]);
    reading->set_on_line[setting] = reading->line;
    *field = value;
    return NULL;
}

static bool is_ours(const char *section)
{
    section += strspn(section, BLANKS);
    size_t length = length_before_comment(section, strlen(section));
    return !*section || (length == strlen("load") && strncasecmp(section, "load", length) == 0);
}

static int take_pair(void *context, const char *section, const char *key, const char *value)
{
    struct reading *reading = context;
    char *text = unquoted(value ? value : "");
    char *problem = is_ours(section)
                        ? assign(reading, key, text)
                        : format_text("'%s' is in the section [%s]; settings go in [load], or in "
                                      "no section",
                                      key, section);
    if (problem)
        refuse(reading, reading->line, problem);
    free(text);
    return 1; /* so that inih's own result is the first line that it cannot parse */
}

bool config_read(const char *path, struct settings *settings)
{
    char *text = text_file_read("config file", path);
    if (!text)
        return false;
    struct reading reading = { .path = path, .rest = text, .settings = settings };
    int bad_line = ini_parse_stream(next_line, &reading, take_pair, &reading);
    if (bad_line < 0)
        must_have(NULL);
    if (bad_line)
        refuse(&reading, bad_line,
               format_text("expected KEY = VALUE, [load], or a comment after # or ;"));
    free(text);
    return !reading.complaints;
}
