#include "rows.h"

#include <errno.h>
#include <string.h>

#include "numbers.h"
#include "text.h"
#include "times.h"

static char *put_key(char *to, const key_text *key)
{
    return to + format_field(to, key->bytes, strlen(key->bytes));
}

static char *comma(char *to)
{
    *to = ',';
    return to + 1;
}

static int end_row(rk_encoding *record, char *to)
{
    *to = '\n';
    record->length = (size_t)(to + 1 - record->bytes);
    return 0;
}

int encode_bar(void *context, rk_encoding *record)
{
    (void)context;
    const bar *made = record->message;
    const double prices[] = { made->open, made->high, made->low, made->close };
    if (made->has_two_keys) {
        static char error[RK_TEXT_SIZE]; /* there is one such sink, and it fails once */
        snprintf(error, sizeof error, "the key '%s' has the same hash as another; rename it",
                 made->key.bytes);
        record->error = error;
        return -EEXIST;
    }
    char *to = put_key(record->bytes, &made->key);
    to = put_seconds(comma(to), made->start - TIME_BIAS_NS);
    for (size_t at = 0; at < sizeof prices / sizeof *prices; at++)
        to = put_double(comma(to), prices[at]);
    to = put_amount(comma(to), made->volume);
    return end_row(record, put_count(comma(to), made->count));
}

int encode_rank(void *context, rk_encoding *record)
{
    (void)context;
    const rank *made = record->message;
    char *to = put_seconds(record->bytes, made->start - TIME_BIAS_NS);
    to = put_count(comma(to), made->number);
    to = put_key(comma(to), &made->holder.key);
    return end_row(record, put_amount(comma(to), made->holder.volume));
}
