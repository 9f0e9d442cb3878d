#include "text_file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "text.h"

enum { MOST_BYTES = 1 << 20 };

/* Returns NULL, or what is wrong. */
static const char *read_into(char *text, const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return strerror(errno);
    size_t length = fread(text, 1, MOST_BYTES + 1, file);
    const char *problem = ferror(file) ? strerror(errno) : NULL;
    fclose(file);
    if (problem)
        return problem;
    if (length > MOST_BYTES)
        return "it is larger than 1 MiB";
    if (memchr(text, '\0', length))
        return "it holds zero bytes, as UTF-16 does; save it as UTF-8";
    text[length] = '\0';
    return NULL;
}

char *text_file_read(const char *role, const char *path)
{
    static const char mark[] = "\xef\xbb\xbf";
    char *bytes = must_have(calloc(1, MOST_BYTES + 1)), *text = NULL;
    const char *problem = read_into(bytes, path);
    if (problem)
        complain("cannot read the %s '%s': %s", role, path, problem);
    else
        text = must_have(strdup(bytes + (strncmp(bytes, mark, strlen(mark)) ? 0 : strlen(mark))));
    free(bytes);
    return text;
}
