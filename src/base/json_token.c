/* Decodes JSON's escapes and numbers. Nothing here allocates, or needs a NUL after the text. */
#include "base/json_token.h"

#include <stdlib.h>

enum { HEX_DIGITS = 4, UNICODE_ESCAPE_BYTES = 2 + HEX_DIGITS }; /* \u00e9 */

/* UTF-16 writes a character above U+FFFF as a high and a low surrogate, of 10 bits each. */
enum {
    HIGH_SURROGATES = 0xd800,
    LOW_SURROGATES = 0xdc00,
    SURROGATE_BITS = 10,
    SURROGATE_MASK = (1 << SURROGATE_BITS) - 1,
    FIRST_PAIRED_CHARACTER = 0x10000,
    REPLACEMENT_CHARACTER = 0xfffd,
};

/* With its sign, as in e+308. No number that fits needs more, and this much cannot overflow. */
enum { MAX_EXPONENT_BYTES = 5 };

/* Up to this, a number can take another digit without wrapping around. */
#define MAX_BEFORE_DIGIT ((uint64_t)INT64_MAX / 10)

static bool read_unicode_escape(const char *at, const char *end, unsigned *unit)
{
    if (end - at < UNICODE_ESCAPE_BYTES || at[0] != '\\' || at[1] != 'u')
        return false;

    char digits[HEX_DIGITS + 1] = "";
    memcpy(digits, at + 2, HEX_DIGITS);
    *unit = (unsigned)strtoul(digits, NULL, 16);
    return strspn(digits, "0123456789abcdefABCDEF") == HEX_DIGITS;
}

static bool is_surrogate(unsigned unit, unsigned kind)
{
    return (unit & ~(unsigned)SURROGATE_MASK) == kind;
}

/* Reads one \u escape, or a pair of them, and moves *at past it. A lone surrogate has no UTF-8 and
 * a NUL would end the text, so both become U+FFFD. */
static bool take_unicode_character(const char **at, const char *end, unsigned *character)
{
    unsigned first;
    if (!read_unicode_escape(*at, end, &first))
        return false;
    *at += UNICODE_ESCAPE_BYTES;

    unsigned second;
    bool is_high = is_surrogate(first, HIGH_SURROGATES);
    if (is_high && read_unicode_escape(*at, end, &second) && is_surrogate(second, LOW_SURROGATES)) {
        *at += UNICODE_ESCAPE_BYTES;
        *character = FIRST_PAIRED_CHARACTER + ((first & SURROGATE_MASK) << SURROGATE_BITS) +
                     (second & SURROGATE_MASK);
    } else if (first == 0 || is_high || is_surrogate(first, LOW_SURROGATES)) {
        *character = REPLACEMENT_CHARACTER;
    } else {
        *character = first;
    }
    return true;
}

/* Writes a lead byte and up to three more of 6 bits each. Returns the place after them. */
static char *put_utf8(char *to, unsigned character)
{
    static const struct {
        unsigned last_character;
        unsigned char lead;
    } forms[] = {{0x7f, 0x00}, {0x7ff, 0xc0}, {0xffff, 0xe0}, {UINT32_MAX, 0xf0}};

    int more = 0;
    while (character > forms[more].last_character)
        more++;

    *to++ = (char)(forms[more].lead | (character >> (6 * more)));
    for (int shift = 6 * (more - 1); shift >= 0; shift -= 6)
        *to++ = (char)(0x80 | ((character >> shift) & 0x3f));
    return to;
}

/* What a two-byte escape such as \n stands for, or 0 if there is none at this place. */
static char short_escape(const char *at, const char *end)
{
    static const char meanings[256] = {
        ['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
        ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t',
    };

    if (at[0] != '\\' || end - at < 2)
        return 0;
    return meanings[(unsigned char)at[1]];
}

/* A backslash that starts no escape, as in C:\Users, stands for itself. */
size_t json_unescape(char *text, size_t length)
{
    const char *at = text;
    const char *end = text + length;
    char *to = text;

    while (at < end) {
        char meaning = short_escape(at, end);
        unsigned character;

        if (meaning) {
            *to++ = meaning;
            at += 2;
        } else if (take_unicode_character(&at, end, &character)) {
            to = put_utf8(to, character);
        } else {
            *to++ = *at++;
        }
    }
    return (size_t)(to - text);
}

/* The number digits * 10^exponent. */
struct decimal {
    uint64_t digits;
    int exponent;
};

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Reads "123.456" and returns the place after it. Digits that no longer fit are dropped; one
 * before the point still makes the number ten times as large. */
static const char *read_digits(const char *at, const char *end, struct decimal *number)
{
    for (; at < end && is_digit(*at); at++) {
        if (number->digits <= MAX_BEFORE_DIGIT)
            number->digits = number->digits * 10 + (unsigned)(*at - '0');
        else
            number->exponent++;
    }
    if (at == end || *at != '.')
        return at;

    for (at++; at < end && is_digit(*at); at++) {
        if (number->digits <= MAX_BEFORE_DIGIT) {
            number->digits = number->digits * 10 + (unsigned)(*at - '0');
            number->exponent--;
        }
    }
    return at;
}

/* Reads "e-3", which must be all that is left of the token. */
static bool read_exponent(const char *at, const char *end, struct decimal *number)
{
    if (*at != 'e' && *at != 'E')
        return false;
    at++;
    if (at == end || end - at > MAX_EXPONENT_BYTES)
        return false;

    bool is_negative = *at == '-';
    if (is_negative || *at == '+')
        at++;

    int exponent = 0;
    for (; at < end && is_digit(*at); at++)
        exponent = exponent * 10 + (*at - '0');

    number->exponent += is_negative ? -exponent : exponent;
    return at == end;
}

/* Drops the fraction. False if the rest does not fit. */
static bool decimal_to_integer(struct decimal number, int64_t *value)
{
    for (; number.digits && number.exponent < 0; number.exponent++)
        number.digits /= 10;

    for (; number.digits && number.exponent > 0; number.exponent--) {
        if (number.digits > MAX_BEFORE_DIGIT)
            return false;
        number.digits *= 10;
    }

    if (number.digits > INT64_MAX)
        return false;
    *value = (int64_t)number.digits;
    return true;
}

/* Not strtod(): microseconds since 1970 with three decimals have more digits than a double. */
bool json_token_number(struct json_token token, int scale, int64_t *value)
{
    const char *at = token.text;
    const char *end = at + token.length;

    bool is_negative = at < end && *at == '-';
    if (is_negative)
        at++;
    if (at == end || !is_digit(*at))
        return false;

    struct decimal number = {.exponent = scale};
    at = read_digits(at, end, &number);
    if (at < end && !read_exponent(at, end, &number))
        return false;

    if (!decimal_to_integer(number, value))
        return false;
    if (is_negative)
        *value = -*value;
    return true;
}
