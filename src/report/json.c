/* Writes each shared value in one way, whichever output it stands in. */
#include "report/json.h"

void write_texts(json *j, const char *key, const texts *list)
{
    json_array(j, key);
    for (uint32_t i = 0; i < list->count; i++)
        json_text(j, NULL, list->at[i]);
    json_array_end(j);
}

void write_notices(json *j, const notice_list *list)
{
    json_array(j, "notices");
    for (uint32_t i = 0; i < list->count; i++)
        json_text(j, NULL, list->at[i].text);
    json_array_end(j);
}

void write_optional(json *j, const char *key, uint32_t value, uint32_t unknown)
{
    if (value == unknown)
        json_null(j, key);
    else
        json_integer(j, key, value);
}

void write_location(json *j, const char *key, const struct location *where)
{
    if (!where->is_known) {
        json_null(j, key);
        return;
    }

    json_object(j, key);
    json_text(j, "file", where->file);
    write_optional(j, "line", where->line, 0);
    json_text(j, "function", where->function);
    json_text(j, "module", where->module);
    json_object_end(j);
}
