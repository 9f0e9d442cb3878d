/* Matching the names of C fields with those that frameworks save. */
#include <ctype.h>
#include <rk/safetensors.h>
#include <string.h>

int rk_tensor_is_named(const char *field, const char *saved)
{
    if (field[0] == '_' && isdigit((unsigned char)field[1]) && saved[0] != '_')
        field++;
    for (; *field; field++, saved++)
        if (*field != *saved && (*field != '_' || *saved != '.'))
            return 0;
    return !*saved || strcmp(saved, "_l0") == 0;
}
