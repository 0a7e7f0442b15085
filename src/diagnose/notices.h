/* The notices of an analysis. */
#ifndef WHYWAIT_DIAGNOSE_NOTICES_H
#define WHYWAIT_DIAGNOSE_NOTICES_H

#include "base/text.h"
#include "trace/notice.h"

struct notice {
    enum notice_kind kind;
    char *text;
};
typedef VEC(struct notice) notice_list;

bool notices_have(const notice_list *list, const char *text);

/* Takes an allocated text. One that is there already is not repeated. */
void notices_add(notice_list *list, enum notice_kind kind, char *text);

/* Leaves `from` empty. */
void notices_move(notice_list *to, notice_list *from);

void notices_free(notice_list *list);

#endif
