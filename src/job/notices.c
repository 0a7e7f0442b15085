/* Eight ranks whose traces each lack a different number of records have one notice, not eight. It
 * has the words of the first of them, so the order of merging makes no difference. */
#include "job/notices.h"

#include <stdlib.h>
#include <string.h>

static bool is_alike(const struct process_notice *a, const struct process_notice *b)
{
    if (a->kind != b->kind)
        return false;
    return a->kind == NOTICE_PLAIN ? strcmp(a->text, b->text) == 0 : a->nth == b->nth;
}

static struct process_notice *find_alike(const struct analysis *a,
                                         const struct process_notice *notice)
{
    for (uint32_t i = 0; i < a->process_notices.count; i++)
        if (is_alike(&a->process_notices.at[i], notice))
            return &a->process_notices.at[i];
    return NULL;
}

/* Consumes `notice`. */
static void add_notice(struct analysis *whole, struct process_notice notice)
{
    struct process_notice *known = find_alike(whole, &notice);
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

    for (uint32_t i = 0; i < part->notices.count; i++) {
        struct process_notice notice = {
            .kind = part->notices.at[i].kind,
            .text = part->notices.at[i].text,
            .process = xstrdup(part->process),
            .processes = 1,
        };

        /* One process may have two of a kind, which then stay apart. */
        for (uint32_t earlier = 0; earlier < i; earlier++)
            notice.nth += part->notices.at[earlier].kind == notice.kind;
        add_notice(whole, notice);
    }
    part->notices.count = 0;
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
    notice_list all = {0};

    VEC_SORT(&a->process_notices, compare_notices);
    for (uint32_t i = 0; i < a->process_notices.count; i++) {
        struct process_notice *notice = &a->process_notices.at[i];

        append_whose(notice, a);
        notices_add(&all, notice->kind, notice->text);
        free(notice->process);
    }
    a->process_notices.count = 0;

    notices_move(&all, &a->notices);
    a->notices = all;
}
