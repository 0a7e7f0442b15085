/* A value of the wrong type reads as NULL, 0 or false. */
#include "report/diff/members.h"

#include <stdlib.h>

#include "frames/location.h"

/* Allocated, or NULL if the value is no string. */
static char *read_text(struct json_scanner *s)
{
    bool is_string = json_scan_peek(s) == '"';
    struct json_token token = json_scan_value(s);

    if (!is_string || s->state != JSON_SCAN_OK)
        return NULL;
    return xstrndup(token.text, token.length);
}

/* Returns 0 if the value is negative or no number. */
static int64_t read_number(struct json_scanner *s)
{
    int64_t number = 0;

    if (!json_token_number(json_scan_value(s), 0, &number))
        return 0;
    return max64(0, number);
}

static void read_value(struct json_scanner *s, const struct member *m)
{
    if (m->read) {
        m->read(s, m->into);
    } else if (m->text) {
        free(*m->text); /* the key may come twice */
        *m->text = read_text(s);
    } else if (m->number) {
        *m->number = read_number(s);
    } else if (m->count) {
        *m->count = (uint32_t)min64(read_number(s), UINT32_MAX);
    } else if (m->flag) {
        *m->flag = json_token_is(json_scan_value(s), "true");
    } else {
        json_scan_value(s); /* the table's last row: an unknown key */
    }
}

bool read_object(struct json_scanner *s, const struct member *members)
{
    if (!json_scan_enter(s, '{'))
        return false;

    struct json_token key;
    while (json_scan_member(s, &key)) {
        const struct member *m = members;
        while (m->key && !json_token_is(key, m->key))
            m++;
        read_value(s, m);
    }
    return true;
}

void read_location(struct json_scanner *s, void *into)
{
    struct location *where = into;
    const struct member members[] = {
        {.key = "file", .text = &where->file},
        {.key = "line", .count = &where->line},
        {.key = "function", .text = &where->function},
        {.key = "module", .text = &where->module},
        {0},
    };

    where->is_known = read_object(s, members);
}
