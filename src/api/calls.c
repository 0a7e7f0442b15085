/* Finds a call's row in the table, and an argument in the row. */
#include "api/calls.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

enum { MAX_NAME_BYTES = 128 };

const struct api api_unknown = {.name = "", .kind = API_OTHER, .safety = SAFETY_UNKNOWN};

size_t api_stem(const char *name)
{
    if (strncmp(name, "cu", 2) != 0)
        return strlen(name);
    return strcspn(name, "_");
}

static const char *per_thread_suffix(const char *name)
{
    const char *suffix = strstr(name, "_ptsz");
    if (suffix)
        return suffix;
    return strstr(name, "_ptds");
}

bool api_is_per_thread(const char *name)
{
    return per_thread_suffix(name) != NULL;
}

/* The recorder looks up some 800 names at start, so fnmatch() only sees the few rows whose first
 * letters are right. */
static bool matches(const char *pattern, const char *stem)
{
    size_t same = 0;
    while (stem[same] && stem[same] == pattern[same])
        same++;

    switch (pattern[same]) {
    case '\0':
    case '_': /* the version of an exact symbol */
        return stem[same] == '\0';
    case '*':
    case '?':
    case '[':
        return fnmatch(pattern, stem, 0) == 0;
    default:
        return false;
    }
}

const struct api *api_find(const char *name)
{
    char stem[MAX_NAME_BYTES];
    snprintf(stem, sizeof stem, "%.*s", (int)api_stem(name), name);

    for (size_t i = 0; i < api_row_count; i++)
        if (matches(api_rows[i].name, stem))
            return &api_rows[i];
    return &api_unknown;
}

const struct api *api_find_symbol(const char *symbol)
{
    size_t length = strlen(symbol);
    const char *suffix = per_thread_suffix(symbol);
    if (suffix)
        length = (size_t)(suffix - symbol);

    for (size_t i = 0; i < api_row_count; i++) {
        const struct api *row = &api_rows[i];
        if (row->args[0] != ARG_END && strncmp(row->name, symbol, length) == 0 &&
            row->name[length] == '\0')
            return row;
    }
    return NULL;
}

size_t api_arg_bytes(enum api_arg arg)
{
    return arg >= ARG_INT ? sizeof(uint32_t) : sizeof(uint64_t);
}

int api_arg_offset(const struct api *api, enum api_arg arg)
{
    size_t offset = 0;

    for (int i = 0; i < API_MAX_ARGS && api->args[i] != ARG_END; i++) {
        size_t bytes = api_arg_bytes(api->args[i]);
        offset = (offset + bytes - 1) / bytes * bytes; /* each is aligned to its size */
        if (api->args[i] == arg)
            return (int)offset;
        offset += bytes;
    }
    return API_NO_ARG;
}
