/* Makes text safe for JSON, a terminal or a shell. Names in traces and binaries may hold any bytes,
 * and no such byte reaches the output unchecked. */
#include <string.h>

#include "base/text.h"

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd" /* U+FFFD */

enum { MAX_CODE_POINT = 0x10ffff, FIRST_SURROGATE = 0xd800, LAST_SURROGATE = 0xdfff };

/* In UTF-8, each byte of a character but the first has the form 10xxxxxx. */
static bool is_continuation(unsigned char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* The length of the character that starts with this byte, or 0 if none can. */
static size_t character_length(unsigned char first)
{
    if (first < 0x80)
        return 1;
    if (is_continuation(first))
        return 0;
    if (first < 0xe0)
        return 2;
    if (first < 0xf0)
        return 3;
    if (first < 0xf8)
        return 4;
    return 0;
}

/* Returns the length of the character at `at`, or 0 if it is not well-formed UTF-8. */
static size_t decode(const unsigned char *at, uint32_t *point)
{
    /* By length. A code point must take the shortest form that holds it. */
    static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};

    size_t length = character_length(at[0]);
    *point = at[0];
    if (length <= 1)
        return length;

    /* The first byte starts with `length` ones and a zero. Each further one adds six bits. */
    *point &= 0xffu >> (length + 1);
    for (size_t i = 1; i < length; i++) {
        if (!is_continuation(at[i]))
            return 0;
        *point = *point << 6 | (at[i] & 0x3f);
    }

    bool is_surrogate = *point >= FIRST_SURROGATE && *point <= LAST_SURROGATE;
    if (is_surrogate || *point < smallest[length] || *point > MAX_CODE_POINT)
        return 0;
    return length;
}

static bool is_unsafe_for_terminal(uint32_t point)
{
    bool is_control = point < 0x20 || (point >= 0x7f && point < 0xa0);

    /* These change the direction of the text that follows. */
    bool is_bidi_override = point >= 0x202a && point <= 0x202e;
    bool is_bidi_isolate = point >= 0x2066 && point <= 0x2069;

    return is_control || is_bidi_override || is_bidi_isolate;
}

static char *cleaned(const char *text, bool for_terminal)
{
    char *copy = xmalloc(strlen(text) * strlen(REPLACEMENT_CHARACTER) + 1);
    char *to = copy;
    const unsigned char *at = (const unsigned char *)text;

    while (*at) {
        uint32_t point;
        size_t length = decode(at, &point);

        if (for_terminal && *at == '\t')
            *to++ = ' ';
        else if (!length || (for_terminal && is_unsafe_for_terminal(point)))
            to = stpcpy(to, REPLACEMENT_CHARACTER);
        else
            to = mempcpy(to, at, length);

        /* After a bad byte, the very next one may start a character. */
        at += max_unsigned(length, 1);
    }

    *to = '\0';
    return copy;
}

char *as_utf8(const char *text)
{
    return cleaned(text, false);
}

char *as_printable(const char *text)
{
    return cleaned(text, true);
}

size_t text_width(const char *text, size_t bytes)
{
    size_t width = 0;

    for (size_t i = 0; i < bytes; i++)
        if (!is_continuation((unsigned char)text[i]))
            width++;
    return width;
}

char *as_shell_word(const char *text)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_-+=./:,@%";

    /* Nothing can be escaped inside single quotes. So a quote ends them, and they start again. */
    static const char escaped_quote[] = "'\\''";

    size_t length = strlen(text);
    if (length && strspn(text, plain) == length)
        return xstrdup(text);

    char *word = xmalloc(length * strlen(escaped_quote) + sizeof "''");
    char *to = stpcpy(word, "'");

    for (size_t i = 0; i < length; i++) {
        if (text[i] == '\'')
            to = stpcpy(to, escaped_quote);
        else
            *to++ = text[i];
    }

    stpcpy(to, "'");
    return word;
}
