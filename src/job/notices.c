/* Eight ranks whose traces each lack a different number of records have one notice, not eight. It
 * has the words of the first of them, so the order of merging makes no difference. */
#include "job/notices.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"

static bool is_unit_of_time(const char *word)
{
    return starts_with_any(word, LIST("ns ", "µs ", "ms ", "s ", "min "));
}

/* Notices are of one kind if they differ only in their figures, or in the advice after the
 * semicolon. A name with digits, such as rank2.wwt, is no figure. */
static uint64_t kind_of(const char *text)
{
    const char *end = text + strcspn(text, ";");
    uint64_t kind = 0;

    for (const char *word = text; word < end; word += strspn(word, " ")) {
        size_t length = strcspn(word, " ;");

        if (!isdigit((unsigned char)*word) && !is_unit_of_time(word))
            kind = hash_bytes(kind, word, length);
        word += length;
    }
    return kind;
}

static struct process_notice *find_kind(const struct analysis *a, uint64_t kind)
{
    for (uint32_t i = 0; i < a->process_notices.count; i++)
        if (a->process_notices.at[i].kind == kind)
            return &a->process_notices.at[i];
    return NULL;
}

/* Consumes `notice`. */
static void add_notice(struct analysis *whole, struct process_notice notice)
{
    struct process_notice *known = find_kind(whole, notice.kind);
    if (!known) {
        VEC_PUSH(&whole->process_notices, notice);
        return;
    }

    struct process_notice first = *known, other = notice;
    if (strverscmp(notice.process, known->process) < 0) {
        first = notice;
        other = *known;
    }

    first.processes += other.processes;
    first.figures_differ |= other.figures_differ || strcmp(first.text, other.text) != 0;
    *known = first;

    free(other.text);
    free(other.process);
}

void notices_merge(struct analysis *whole, struct analysis *part)
{
    for (uint32_t i = 0; i < part->process_notices.count; i++)
        add_notice(whole, part->process_notices.at[i]);
    part->process_notices.count = 0;

    /* One process may have two of a kind, which then stay apart. */
    struct map seen = {0};

    for (uint32_t i = 0; i < part->notices.count; i++) {
        struct process_notice notice = {
            .kind = kind_of(part->notices.at[i]),
            .text = part->notices.at[i],
            .process = xstrdup(part->process),
            .processes = 1,
        };

        if (map_get(&seen, notice.kind) != NONE)
            notice.kind = hash_text(notice.kind, notice.text);
        map_set(&seen, notice.kind, i);
        add_notice(whole, notice);
    }

    part->notices.count = 0;
    map_free(&seen);
}

static int compare_notices(const void *left, const void *right)
{
    const struct process_notice *a = left, *b = right;

    return strcmp(a->text, b->text);
}

/* What holds for all processes alike needs no name. */
static void append_whose(struct process_notice *notice, const struct analysis *a)
{
    if (notice->processes == a->processes && !notice->figures_differ)
        return;

    append(&notice->text, " (in %s", notice->process);
    if (notice->processes > 1)
        append(&notice->text, ", and likewise in %s more", grouped(notice->processes - 1).text);
    append(&notice->text, ")");
}

void notices_finish(struct analysis *a)
{
    texts all = {0};

    VEC_SORT(&a->process_notices, compare_notices);
    for (uint32_t i = 0; i < a->process_notices.count; i++) {
        struct process_notice *notice = &a->process_notices.at[i];

        append_whose(notice, a);
        texts_add(&all, notice->text);
        free(notice->process);
    }
    a->process_notices.count = 0;

    for (uint32_t i = 0; i < a->notices.count; i++)
        texts_add(&all, a->notices.at[i]);
    free(a->notices.at);
    a->notices = all;
}
