/* A JSON scanner for what PyTorch writes, which is not always JSON.
 *
 * yajl refuses such files: strings hold raw control characters, stray quotes and backslashes, and
 * values can be missing or bare words such as N/A. With callbacks that do nothing it also takes
 * longer than this whole importer. */
#include "load/scan.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEEPEST = 200, FIRST_ROOM = 128 << 10 };

/* Quotes follow the buffer's content, so that no loop over its bytes needs a bound. */
enum { GUARD_BYTES = 16 };

enum { SPACE = 1, ENDS_VALUE = 2, OPENS = 4 };
static const unsigned char classes[256] = {
    [' '] = SPACE,      ['\t'] = SPACE,     ['\n'] = SPACE,     ['\r'] = SPACE,
    [','] = ENDS_VALUE, [':'] = ENDS_VALUE, [']'] = ENDS_VALUE, ['}'] = ENDS_VALUE,
    ['"'] = OPENS,      ['['] = OPENS,      ['{'] = OPENS,
};

static unsigned class_of(const char *at)
{
    return classes[(unsigned char)*at];
}

static bool stop(struct scan *s, enum scan_state state)
{
    if (s->state == SCAN_OK)
        s->state = state;
    s->at = s->end;
    s->drained = true;
    return false;
}

static uint64_t position(const struct scan *s)
{
    return s->bytes_before + (uint64_t)(s->at - s->buffer);
}

static bool expected(struct scan *s, const char *what)
{
    if (s->at == s->end)
        return stop(s, SCAN_CUT);
    error_set(s->err, "%s: damaged JSON at byte %" PRIu64 ": expected %s, found `%.*s`",
              s->in->path, position(s), what, (int)min64(20, s->end - s->at), s->at);
    return stop(s, SCAN_FAILED);
}

/* Reads more, and keeps what lies from `at` on. */
static bool refill(struct scan *s)
{
    if (s->drained)
        return false;
    size_t kept = (size_t)(s->end - s->at);
    if (kept >= (size_t)LONGEST_STRING_MIB << 20) {
        error_set(s->err, "%s: the value at byte %" PRIu64 " is longer than the limit of %d MiB",
                  s->in->path, position(s), LONGEST_STRING_MIB);
        return stop(s, SCAN_FAILED);
    }
    s->bytes_before = position(s);
    memmove(s->buffer, s->at, kept);
    if (kept == s->room)
        s->buffer = xrealloc(s->buffer, (s->room *= 2) + GUARD_BYTES);
    ssize_t got = input_read(s->in, s->buffer + kept, s->room - kept, s->err);
    s->at = s->buffer;
    s->end = s->buffer + kept + max64(got, 0);
    memset(s->end, '"', GUARD_BYTES);
    s->drained = got <= 0;
    return got < 0 ? stop(s, SCAN_FAILED) : got > 0;
}

void scan_open(struct scan *s, struct input *in, struct error *err)
{
    *s = (struct scan){.in = in, .err = err, .room = FIRST_ROOM};
    s->at = s->end = s->buffer = xmalloc(s->room + GUARD_BYTES);
    if (refill(s) && memcmp(s->at, "\xef\xbb\xbf", 3) == 0)
        s->at += 3;
}

void scan_close(struct scan *s)
{
    free(s->buffer);
}

static char *after_space(char *at)
{
    while (class_of(at) == SPACE)
        at++;
    return at;
}

static inline int peek(struct scan *s)
{
    while ((s->at = after_space(s->at)) == s->end)
        if (!refill(s))
            return EOF;
    return (unsigned char)*s->at;
}

int scan_peek(struct scan *s)
{
    return peek(s);
}

/* Eight bytes at a time: subtracting 1 from each sets the top bit of the first that was 0. */
static char *next_quote_or_backslash(char *at)
{
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the first byte is the lowest");
    const uint64_t ones = UINT64_MAX / 0xff;
    for (uint64_t word;; at += sizeof word) {
        memcpy(&word, at, sizeof word);
        uint64_t quotes = word ^ ones * '"', backslashes = word ^ ones * '\\';
        uint64_t found = ((quotes - ones) | (backslashes - ones)) & ~word & ones << 7;
        if (found)
            return at + __builtin_ctzll(found) / 8;
    }
}

static bool read_code_unit(const char *at, const char *end, unsigned *unit)
{
    char digits[5] = "";
    if (end - at < 6 || at[0] != '\\' || at[1] != 'u')
        return false;
    memcpy(digits, at + 2, 4);
    *unit = (unsigned)strtoul(digits, NULL, 16);
    return strspn(digits, "0123456789abcdefABCDEF") == 4;
}

static char *put_utf8(char *to, unsigned code)
{
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *to++ = (char)(leads[more] | code >> 6 * more);
    while (more--)
        *to++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    return to;
}

/* In place. A backslash that starts no escape, as in a Windows path, stands for itself. */
static size_t unescape(char *text, const char *end)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    char *to = text;
    for (const char *at = text, *letter; at < end;) {
        unsigned code, low;
        if (read_code_unit(at, end, &code)) {
            at += 6;
            if (code >> 10 == 0x36 && read_code_unit(at, end, &low) && low >> 10 == 0x37) {
                code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
                at += 6;
            }
            to = put_utf8(to, code && code >> 11 != 0x1b ? code : 0xfffd);
        } else if (*at == '\\' && (letter = memchr(letters, at[1], sizeof letters - 1))) {
            *to++ = meanings[letter - letters];
            at += 2;
        } else {
            *to++ = *at++;
        }
    }
    return (size_t)(to - text);
}

/* A quote closes the string only if punctuation follows, which is where this leaves `at`. False if
 * the buffer ends first. */
static inline bool take_buffered_string(struct scan *s, struct token *token)
{
    bool escaped = false;
    char *text = s->at + 1;
    for (char *at = text; (at = next_quote_or_backslash(at)) < s->end; at++) {
        if (*at == '\\') {
            escaped = true;
            at++;
            continue;
        }
        char *next = after_space(at + 1);
        if (class_of(next) == ENDS_VALUE) {
            *token = (struct token){text, escaped ? unescape(text, at) : (size_t)(at - text)};
            s->at = next;
            return true;
        }
    }
    return false;
}

static inline bool take_string(struct scan *s, struct token *token)
{
    while (!take_buffered_string(s, token))
        if (!refill(s))
            return stop(s, SCAN_CUT);
    return true;
}

static bool take_word(struct scan *s, struct token *token)
{
    char *at;
    do {
        for (at = s->at; !class_of(at);)
            at++;
    } while (at == s->end && refill(s));
    if (s->drained)
        return stop(s, SCAN_CUT);
    *token = (struct token){s->at, (size_t)(at - s->at)};
    s->at = at;
    return true;
}

static bool descend(struct scan *s)
{
    if (++s->depth > DEEPEST) {
        error_set(s->err, "%s: at byte %" PRIu64 ", JSON is nested deeper than the limit of %d",
                  s->in->path, position(s), DEEPEST);
        return stop(s, SCAN_FAILED);
    }
    s->at++;
    return true;
}

/* Passes a comma, and says whether the container goes on. */
static inline bool goes_on(struct scan *s, char bracket)
{
    int next = peek(s);
    if (next == ',') {
        s->at++;
        next = peek(s);
    }
    if (next == bracket) {
        s->at++;
        s->depth--;
        return false;
    }
    if (next == EOF || (class_of(s->at) == ENDS_VALUE && next != ','))
        return expected(s, bracket == '}' ? "a key or `}`" : "a value or `]`");
    return true;
}

bool scan_element(struct scan *s)
{
    return goes_on(s, ']');
}

bool scan_member(struct scan *s, struct token *key)
{
    if (!goes_on(s, '}'))
        return false;
    if (*s->at != '"')
        return expected(s, "a key in quotes");
    if (!take_string(s, key))
        return false;
    if (*s->at != ':')
        return expected(s, "`:`");
    s->at++;
    return true;
}

struct token scan_value(struct scan *s)
{
    struct token token = {"", 0}, key;
    int next = peek(s);
    if (next == '"')
        take_string(s, &token);
    else if (next != '{' && next != '[')
        take_word(s, &token);
    else if (descend(s))
        while (next == '{' ? scan_member(s, &key) : scan_element(s))
            scan_value(s);
    return token;
}

bool scan_enter(struct scan *s, char bracket)
{
    if (peek(s) == bracket)
        return descend(s);
    scan_value(s);
    return false;
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool read_exponent(const char *at, const char *end, int *shift)
{
    if (at == end)
        return true;
    if ((*at != 'e' && *at != 'E') || ++at == end || end - at > 5)
        return false;
    int sign = *at == '-' ? -1 : 1, exponent = 0;
    for (at += *at == '-' || *at == '+'; at < end && is_digit(*at); at++)
        exponent = exponent * 10 + (*at - '0');
    *shift += sign * exponent;
    return at == end;
}

/* Not strtod: microseconds since 1970 with three decimals have more digits than a double. */
bool token_number(struct token token, int shift, int64_t *value)
{
    const uint64_t fullest = INT64_MAX / 10;
    const char *at = token.text, *end = at + token.length;
    bool negative = at < end && *at == '-', in_fraction = false;
    at += negative;
    if (at == end || !is_digit(*at))
        return false;
    uint64_t digits = 0;
    for (; at < end; at++) {
        if (*at == '.' && !in_fraction) {
            in_fraction = true;
        } else if (!is_digit(*at)) {
            break;
        } else if (digits <= fullest) {
            digits = digits * 10 + (unsigned)(*at - '0');
            shift -= in_fraction;
        } else {
            shift += !in_fraction;
        }
    }
    if (!read_exponent(at, end, &shift))
        return false;
    for (; shift < 0 && digits; shift++)
        digits /= 10;
    for (; shift > 0 && digits && digits <= fullest; shift--)
        digits *= 10;
    if (digits > INT64_MAX || (shift > 0 && digits))
        return false;
    *value = negative ? -(int64_t)digits : (int64_t)digits;
    return true;
}
