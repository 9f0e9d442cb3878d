#include "times.h"

#include <rk/rk.h>
#include <string.h>

#include "numbers.h"

#define FIRST_SECOND (-TIME_BIAS_NS / RK_SECOND)
#define END_SECOND INT64_C(5680281600) /* the start of 2150 */
#define PARTS_IN_NS (PARTS_IN_UNIT / RK_SECOND)

typedef struct cursor {
    const char *at, *end;
} cursor;

static bool take(cursor *text, char byte)
{
    return text->at < text->end && *text->at == byte && ++text->at;
}

/* Two digits, which make no more than `most`. */
static bool take_pair(cursor *text, int most, int *value)
{
    if (text->end - text->at < 2 || !is_digit(text->at[0]) || !is_digit(text->at[1]))
        return false;
    *value = (text->at[0] - '0') * 10 + text->at[1] - '0';
    text->at += 2;
    return *value <= most;
}

static int leap_years_before(int year)
{
    return (year - 1) / 4 - (year - 1) / 100 + (year - 1) / 400;
}

static bool take_date(cursor *text, int64_t *days)
{
    static const int days_before[] = { 0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365 };
    int century, year, month, day;
    if (!take_pair(text, 99, &century) || !take_pair(text, 99, &year) || !take(text, '-') ||
        !take_pair(text, 12, &month) || !take(text, '-') || !take_pair(text, 31, &day) || !month ||
        !day)
        return false;
    year += 100 * century;
    const bool is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    *days = 365 * (year - 1970) + leap_years_before(year) - leap_years_before(1970) +
            days_before[month - 1] + (is_leap && month > 2) + day - 1;
    return day <= days_before[month] - days_before[month - 1] + (is_leap && month == 2);
}

static bool take_fraction(cursor *text, int64_t *ns)
{
    const char *start = text->at;
    for (int64_t unit = RK_SECOND / 10; text->at < text->end && is_digit(*text->at); unit /= 10)
        *ns += (*text->at++ - '0') * unit;
    return text->at > start;
}

/* A leap second counts as the second after it, as in POSIX. */
static bool take_time_of_day(cursor *text, int64_t *seconds, int64_t *ns)
{
    int hour, minute, second = 0;
    if (!take_pair(text, 23, &hour) || !take(text, ':') || !take_pair(text, 59, &minute))
        return false;
    if (take(text, ':') && (!take_pair(text, 60, &second) ||
                            ((take(text, '.') || take(text, ',')) && !take_fraction(text, ns))))
        return false;
    *seconds += hour * 3600 + minute * 60 + second;
    return true;
}

/* Takes all that is left: nothing, Z, or an offset of hours with or without minutes. */
static bool take_zone(cursor *text, int64_t *seconds)
{
    int hours, minutes = 0;
    (void)take(text, ' '); /* databases write one */
    if (text->at == text->end || take(text, 'Z') || take(text, 'z'))
        return text->at == text->end;
    const bool is_west = take(text, '-');
    if ((!is_west && !take(text, '+')) || !take_pair(text, 23, &hours))
        return false;
    if ((take(text, ':') || text->at < text->end) && !take_pair(text, 59, &minutes))
        return false;
    *seconds += (is_west ? 60 : -60) * (hours * 60 + minutes);
    return text->at == text->end;
}

static bool read_iso(cursor text, int64_t *seconds, int64_t *ns)
{
    int64_t days;
    if (!take_date(&text, &days))
        return false;
    *seconds = days * 86400;
    *ns = 0;
    return text.at == text.end ||
           ((take(&text, 'T') || take(&text, ' ') || take(&text, 't')) &&
            take_time_of_day(&text, seconds, ns) && take_zone(&text, seconds));
}

static bool read_decimal(const char *text, size_t length, int64_t *seconds, int64_t *ns)
{
    uint64_t parts;
    if (!read_exact(text, length, seconds, &parts))
        return false;
    *ns = (int64_t)(parts / PARTS_IN_NS);
    return true;
}

bool read_time(const char *text, size_t length, int64_t *ns)
{
    int64_t seconds;
    const bool is_iso = length > 7 && text[4] == '-' && text[7] == '-';
    if (!(is_iso ? read_iso((cursor){ text, text + length }, &seconds, ns)
                 : read_decimal(text, length, &seconds, ns)) ||
        seconds < FIRST_SECOND || seconds >= END_SECOND)
        return false;
    *ns += seconds * RK_SECOND;
    return true;
}

bool read_seconds(const char *text, int64_t most_seconds, int64_t *ns)
{
    int64_t seconds;
    if (!read_decimal(text, strlen(text), &seconds, ns) || seconds < 0 ||
        seconds + (*ns > 0) > most_seconds)
        return false;
    *ns += seconds * RK_SECOND;
    return true;
}

char *put_seconds(char *to, int64_t ns)
{
    const uint64_t size = ns < 0 ? -(uint64_t)ns : (uint64_t)ns;
    if (ns < 0)
        *to++ = '-';
    return put_amount(to, (amount){ 0, size / RK_SECOND, size % RK_SECOND * PARTS_IN_NS });
}
