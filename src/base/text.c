/* Text for people. */
#include "base/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

struct quantity duration(int64_t ns)
{
    struct quantity q;
    double value = (double)ns, magnitude = value < 0 ? -value : value;
    if (magnitude >= 999.5e6)
        snprintf(q.text, sizeof q.text, "%.*f s", magnitude < 10e9 ? 2 : 1, value / 1e9);
    else if (magnitude >= 999.5e3)
        snprintf(q.text, sizeof q.text, "%.*f ms", magnitude < 9.95e6, value / 1e6);
    else if (ns)
        snprintf(q.text, sizeof q.text, "%.*f µs", magnitude < 9.95e3, value / 1e3);
    else
        snprintf(q.text, sizeof q.text, "0 ms");
    return q;
}

struct quantity size(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    struct quantity q;
    double value = (double)bytes;
    size_t unit = 0;
    for (; value >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        value /= 1024;
    int decimals = value < 10 && value != (double)(uint64_t)value;
    snprintf(q.text, sizeof q.text, "%.*f %s", decimals, value, units[unit]);
    return q;
}

struct quantity grouped(uint64_t n)
{
    struct quantity q = {{0}};
    char digits[24], *to = q.text;
    int count = snprintf(digits, sizeof digits, "%" PRIu64, n);
    for (int i = 0; i < count; i++) {
        if (i && (count - i) % 3 == 0)
            *to++ = ',';
        *to++ = digits[i];
    }
    return q;
}

const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

void append(char **text, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    size_t more = (size_t)vsnprintf(NULL, 0, format, args) + 1, had = *text ? strlen(*text) : 0;
    va_end(args);
    *text = xrealloc(*text, had + more);
    va_start(args, format);
    vsnprintf(*text + had, more, format, args);
    va_end(args);
}

bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), tail = strlen(suffix);
    return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

bool contains_any(const char *text, const char *const *parts)
{
    for (; parts && *parts; parts++)
        if (strstr(text, *parts))
            return true;
    return false;
}

bool starts_with_any(const char *text, const char *const *prefixes)
{
    for (; prefixes && *prefixes; prefixes++)
        if (starts_with(text, *prefixes))
            return true;
    return false;
}

const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Returns the length of the character at `at`, or 0 if that is no well-formed UTF-8. */
static size_t decode(const unsigned char *at, uint32_t *point)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    size_t length = at[0] < 0x80 ? 1 : at[0] < 0xc0 ? 0 : at[0] < 0xe0 ? 2 : at[0] < 0xf0 ? 3 : 4;
    *point = length == 1 ? at[0] : at[0] & (0xffu >> (length + 1));
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        *point = *point << 6 | (at[i] & 0x3f);
    }
    bool surrogate = *point >= 0xd800 && *point <= 0xdfff;
    return at[0] > 0xf4 || *point < least[length] || *point > 0x10ffff || surrogate ? 0 : length;
}

/* Controls, and the marks that reverse the direction of what follows. */
static bool steers_terminal(uint32_t point)
{
    return point < 0x20 || (point >= 0x7f && point < 0xa0) ||
           (point >= 0x202a && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
}

static char *cleaned(const char *text, bool for_terminal)
{
    static const char replacement[3] = "\xef\xbf\xbd";
    char *copy = xmalloc(strlen(text) * sizeof replacement + 1), *to = copy;
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        uint32_t point;
        size_t length = decode(at, &point);
        if (for_terminal && *at == '\t')
            *to++ = ' ';
        else if (!length || (for_terminal && steers_terminal(point)))
            to = mempcpy(to, replacement, sizeof replacement);
        else
            to = mempcpy(to, at, length);
        at += length ? length : 1;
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

char *as_shell_word(const char *text)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_-+=./:,@%";
    if (*text && !text[strspn(text, plain)])
        return xstrdup(text);
    char *word = xmalloc(strlen(text) * 4 + 3), *to = word;
    *to++ = '\'';
    for (; *text; text++)
        to = *text == '\'' ? mempcpy(to, "'\\''", 4) : mempcpy(to, text, 1);
    memcpy(to, "'", 2);
    return word;
}

size_t text_width(const char *text, size_t bytes)
{
    size_t width = 0;
    for (size_t i = 0; i < bytes; i++)
        width += (text[i] & 0xc0) != 0x80;
    return width;
}

void set_text(char **text, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *new = xvasprintf(format, args);
    va_end(args);
    free(*text);
    *text = new;
}

void texts_add(texts *list, char *text)
{
    for (uint32_t i = 0; i < list->count; i++) {
        if (strcmp(list->at[i], text) == 0) {
            free(text);
            return;
        }
    }
    VEC_PUSH(list, text);
}

void texts_free(texts *list)
{
    for (uint32_t i = 0; i < list->count; i++)
        free(list->at[i]);
    free(list->at);
    *list = (texts){0};
}
