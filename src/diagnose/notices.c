#include "diagnose/notices.h"

#include <stdlib.h>
#include <string.h>

bool notices_have(const notice_list *list, const char *text)
{
    for (uint32_t i = 0; i < list->count; i++)
        if (strcmp(list->at[i].text, text) == 0)
            return true;
    return false;
}

void notices_add(notice_list *list, enum notice_kind kind, char *text)
{
    if (notices_have(list, text))
        free(text);
    else
        VEC_PUSH(list, ((struct notice){.kind = kind, .text = text}));
}

void notices_move(notice_list *to, notice_list *from)
{
    for (uint32_t i = 0; i < from->count; i++)
        notices_add(to, from->at[i].kind, from->at[i].text);

    free(from->at);
    *from = (notice_list){0};
}

void notices_free(notice_list *list)
{
    for (uint32_t i = 0; i < list->count; i++)
        free(list->at[i].text);
    free(list->at);
}
