/* Interned strings. */
#include "base/names.h"

#include <stdlib.h>

#include "base/hash.h"

uint32_t names_add_n(struct names *names, const char *text, size_t length)
{
    length = length ? strnlen(text, length) : 0;
    if (!length)
        return 0;
    uint64_t key = hash_bytes(0, text, length);
    for (uint32_t id; (id = map_get(&names->by_hash, key)) != NONE; key++) {
        const char *known = names_text(names, id);
        if (strncmp(known, text, length) == 0 && !known[length])
            return id;
    }
    VEC_PUSH(&names->texts, xstrndup(text, length));
    map_set(&names->by_hash, key, names->texts.count);
    return names->texts.count;
}

uint32_t names_add(struct names *names, const char *text)
{
    return text ? names_add_n(names, text, strlen(text)) : 0;
}

const char *names_text(const struct names *names, uint32_t id)
{
    return id ? names->texts.at[id - 1] : "";
}

void names_free(struct names *names)
{
    for (uint32_t i = 0; i < names->texts.count; i++)
        free(names->texts.at[i]);
    free(names->texts.at);
    map_free(&names->by_hash);
    *names = (struct names){0};
}
