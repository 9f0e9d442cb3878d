/* Turns a module's embedded source into what the engine would compile for a device without doubles.
 */
#include <stdio.h>
#include <stdlib.h>

#include "engine/opencl/source.h"

int main(void)
{
    char *source = NULL;
    size_t capacity = 0;
    char *text =
        getdelim(&source, &capacity, 0, stdin) > 0 ? rk_opencl_translate(source, false) : NULL;
    const int failed = !text || fputs(text, stdout) < 0;
    free(source);
    free(text);
    return failed;
}
