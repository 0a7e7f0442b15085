/* Building and matching strings. */
#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void append(char **text, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    size_t added_bytes = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    va_end(args);

    size_t old_length = 0;
    if (*text)
        old_length = strlen(*text);
    *text = xrealloc(*text, old_length + added_bytes);

    va_start(args, format);
    vsnprintf(*text + old_length, added_bytes, format, args);
    va_end(args);
}

void set_text(char **text, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    char *replacement = xvasprintf(format, args);
    va_end(args);

    free(*text);
    *text = replacement;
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

bool starts_with(const char *text, const char *prefix)
{
    /* Most differ at once, so this is quicker than taking the prefix's length. */
    while (*prefix && *prefix == *text) {
        prefix++;
        text++;
    }
    return !*prefix;
}

bool ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    size_t suffix_length = strlen(suffix);

    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

bool contains_any(const char *text, const char *const *parts)
{
    if (!parts || !*text)
        return false;

    /* For texts as short as names, strstr() takes longer to prepare than this does to search. */
    for (size_t i = 0; parts[i]; i++)
        for (const char *at = strchr(text, *parts[i]); at; at = strchr(at + 1, *parts[i]))
            if (starts_with(at, parts[i]))
                return true;
    return false;
}

bool starts_with_any(const char *text, const char *const *prefixes)
{
    if (!prefixes)
        return false;

    for (size_t i = 0; prefixes[i]; i++)
        if (starts_with(text, prefixes[i]))
            return true;
    return false;
}

const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return path;
    return slash + 1;
}
