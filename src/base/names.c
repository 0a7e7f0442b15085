/* Each text is allocated by itself and found by its hash. If a different text has that key, the
 * next number is tried. */
#include "base/names.h"

#include <stdlib.h>

static uint32_t add_new(struct names *names, uint64_t key, const char *text, size_t length)
{
    uint32_t id = VEC_PUSH(&names->texts, xstrndup(text, length)) + 1;

    map_set(&names->by_hash, key, id);
    return id;
}

uint32_t names_add_n(struct names *names, const char *text, size_t length)
{
    if (!length || !*text)
        return 0;
    length = strnlen(text, length);

    for (uint64_t key = key_of_bytes(text, length);; key++) {
        uint32_t id = map_get(&names->by_hash, key);
        if (id == NONE)
            return add_new(names, key, text, length);

        const char *known = names_text(names, id);
        if (strncmp(known, text, length) == 0 && known[length] == '\0')
            return id;
    }
}

uint32_t names_add(struct names *names, const char *text)
{
    if (!text)
        return 0;
    return names_add_n(names, text, strlen(text));
}

const char *names_text(const struct names *names, uint32_t id)
{
    if (!id)
        return "";
    return names->texts.at[id - 1];
}

void names_free(struct names *names)
{
    for (uint32_t i = 0; i < names->texts.count; i++)
        free(names->texts.at[i]);
    free(names->texts.at);
    map_free(&names->by_hash);

    *names = (struct names){0};
}
