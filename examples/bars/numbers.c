#include "numbers.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "program.h"

enum { PLACES = 18, LONGEST_DOUBLE = 400, SURE_DIGITS = 15, ENOUGH_DIGITS = 17 };

static const uint64_t powers_of_ten[PLACES + 1] = { 1,
                                                    10,
                                                    100,
                                                    1000,
                                                    10000,
                                                    100000,
                                                    1000000,
                                                    10000000,
                                                    100000000,
                                                    1000000000,
                                                    10000000000,
                                                    100000000000,
                                                    1000000000000,
                                                    10000000000000,
                                                    100000000000000,
                                                    1000000000000000,
                                                    10000000000000000,
                                                    100000000000000000,
                                                    1000000000000000000 };

/* A number without an exponent, and with up to 18 digits on each side of its point. */
typedef struct plain {
    uint64_t whole, fraction;
    size_t whole_digits, decimals;
} plain;

static inline const char *read_digits(const char *at, const char *end, uint64_t *value,
                                      size_t *count)
{
    const char *start = at;
    uint64_t sum = 0;
    for (; at < end && is_digit(*at); at++)
        sum = sum * 10 + (uint64_t)(*at - '0');
    *value = sum;
    *count = (size_t)(at - start);
    return at;
}

static inline bool read_plain(const char *at, const char *end, plain *number)
{
    *number = (plain){ 0 };
    at = read_digits(at, end, &number->whole, &number->whole_digits);
    if (at < end && *at == '.')
        at = read_digits(at + 1, end, &number->fraction, &number->decimals);
    return at == end && number->whole_digits + number->decimals > 0 &&
           number->whole_digits <= PLACES && number->decimals <= PLACES;
}

/* Moves past a sign, and says whether it was a minus. */
static bool read_sign(const char **at, const char *end)
{
    return *at < end && (**at == '-' || **at == '+') && *(*at)++ == '-';
}

/* For a number with an exponent or many digits. It puts each digit in its place. */
static bool read_any(const char *start, const char *end, plain *number)
{
    uint64_t ignored, exponent = 0;
    size_t whole_digits, decimals = 0, exponent_digits = 1;
    bool shrinks = false;
    const char *digits_end = read_digits(start, end, &ignored, &whole_digits);
    if (digits_end < end && *digits_end == '.')
        digits_end = read_digits(digits_end + 1, end, &ignored, &decimals);
    const char *at = digits_end;
    if (at < end && (*at == 'e' || *at == 'E')) {
        at++;
        shrinks = read_sign(&at, end);
        at = read_digits(at, end, &exponent, &exponent_digits);
    }
    if (at != end || whole_digits + decimals == 0 || exponent_digits == 0 || exponent_digits > 9)
        return false;
    *number = (plain){ .decimals = PLACES };
    int64_t power = (int64_t)whole_digits + (shrinks ? -(int64_t)exponent : (int64_t)exponent);
    for (at = start; at < digits_end; at++) {
        if (*at == '.')
            continue;
        const uint64_t digit = (uint64_t)(*at - '0');
        if (--power >= PLACES && digit)
            return false;
        if (power >= 0 && power < PLACES)
            number->whole += digit * powers_of_ten[power];
        else if (power < 0 && power >= -PLACES)
            number->fraction += digit * powers_of_ten[PLACES + power];
    }
    return true;
}

bool read_exact(const char *text, size_t length, int64_t *units, uint64_t *parts)
{
    const char *end = text + length;
    const bool is_negative = read_sign(&text, end);
    plain number;
    if (!read_plain(text, end, &number) && !read_any(text, end, &number))
        return false;
    const uint64_t fraction = number.fraction * powers_of_ten[PLACES - number.decimals];
    *units = is_negative ? -(int64_t)number.whole - (fraction > 0) : (int64_t)number.whole;
    *parts = is_negative && fraction ? PARTS_IN_UNIT - fraction : fraction;
    return true;
}

/* A double holds 15 digits and a power of ten exactly, so their quotient is correctly rounded. */
bool read_double(const char *text, size_t length, double *number)
{
    const char *at = text, *end = text + length;
    const bool is_negative = read_sign(&at, end);
    char copy[LONGEST_DOUBLE + 1];
    plain digits;
    if (read_plain(at, end, &digits) && digits.whole_digits + digits.decimals <= SURE_DIGITS) {
        const uint64_t scale = powers_of_ten[digits.decimals];
        *number =
            (double)(int64_t)(digits.whole * scale + digits.fraction) / (double)(int64_t)scale;
        *number = is_negative ? -*number : *number;
        return true;
    }
    if (length > LONGEST_DOUBLE)
        return false;
    memcpy(copy, text, length);
    copy[length] = 0;
    return parse_number(copy, length, number);
}

/* With zeros in front, if it has fewer than `least` digits. */
static char *put_digits(char *to, uint64_t value, size_t least)
{
    char digits[20];
    size_t count = 0;
    for (; value || count < least; value /= 10)
        digits[count++] = (char)('0' + value % 10);
    while (count)
        *to++ = digits[--count];
    return to;
}

char *put_count(char *to, uint64_t count)
{
    return put_digits(to, count, 1);
}

static char *put_fraction(char *to, uint64_t fraction, size_t decimals)
{
    if (!fraction)
        return to;
    for (; fraction % 10 == 0; fraction /= 10)
        decimals--;
    *to++ = '.';
    return put_digits(to, fraction, decimals);
}

char *put_amount(char *to, amount sum)
{
    __uint128_t units = (__uint128_t)(uint64_t)sum.high_units << 64 | sum.low_units;
    if (sum.high_units < 0) {
        *to++ = '-';
        units = -units - (sum.parts > 0);
        sum.parts = sum.parts ? PARTS_IN_UNIT - sum.parts : 0;
    }
    const uint64_t split = powers_of_ten[PLACES];
    to = units < split ? put_count(to, (uint64_t)units)
                       : put_digits(put_count(to, (uint64_t)(units / split)),
                                    (uint64_t)(units % split), PLACES);
    return put_fraction(to, sum.parts, PLACES);
}

/* The first loop finds what read_double() turns back into the number without the C library. */
char *put_double(char *to, double number)
{
    const double size = fabs(number);
    for (size_t decimals = 0; decimals < SURE_DIGITS; decimals++) {
        const uint64_t scale = powers_of_ten[decimals];
        if (size * (double)scale >= (double)powers_of_ten[SURE_DIGITS])
            break;
        const uint64_t digits = (uint64_t)(size * (double)scale + 0.5);
        if ((double)digits / (double)scale != size)
            continue;
        if (number < 0)
            *to++ = '-';
        return put_fraction(put_count(to, digits / scale), digits % scale, decimals);
    }
    int length, digits = SURE_DIGITS;
    do
        length = snprintf(to, NUMBER_ROOM, "%.*g", digits, number);
    while (strtod(to, NULL) != number && ++digits <= ENOUGH_DIGITS);
    return to + length;
}
