#include "base/system_files.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *value_in(const char *line, const char *key)
{
    if (!key)
        return line;
    if (strncmp(line, key, strlen(key)) != 0)
        return NULL;
    line += strlen(key);
    line += strspn(line, " \t");
    return *line == ':' ? line + 1 + strspn(line + 1, " \t") : NULL;
}

bool rk_file_text(const char *path, const char *key, char *text, size_t capacity)
{
    char line[256];
    const char *value = NULL;
    *text = 0;
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    while (!value && fgets(line, sizeof line, file))
        value = value_in(line, key);
    fclose(file);
    if (value)
        snprintf(text, capacity, "%.*s", (int)strcspn(value, "\n"), value);
    return value;
}

/* It reads only the integer part, as strtod() would go by the program's locale. */
double rk_file_field_number(const char *path, const char *key)
{
    char text[32], *end;
    rk_file_text(path, key, text, sizeof text);
    long long number = strtoll(text, &end, 10);
    return end == text ? NAN : (double)number;
}

double rk_file_number(const char *path)
{
    return rk_file_field_number(path, NULL);
}
