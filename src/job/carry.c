/* One function for each struct that owns something. Each is called once the struct's own bytes have
 * been carried, and carries what its pointers lead to. */
#include "job/carry.h"

#include <string.h>

_Static_assert(sizeof(struct finding) == 712 && sizeof(struct analysis) == 664 &&
                   sizeof(struct rank_summary) == 224,
               "carry a new member's pointers below, and give the new size here");

static void carry_location(struct archive *x, struct location *where)
{
    carry_text(x, &where->function);
    carry_text(x, &where->file);
    carry_text(x, &where->module);
    carry_text(x, &where->source);
}

static void carry_call(struct archive *x, struct call_summary *call)
{
    carry_text(x, &call->api);
    carry_text(x, &call->work);
    carry_text(x, &call->stream);
    carry_location(x, &call->site);
}

/* From 1: the texts that a finding keeps, and then its calls. NULL for any other number. */
static const void *kept_item(const struct finding *f, uint32_t number)
{
    uint32_t index = number - 1;

    if (index < f->kept_texts.count)
        return f->kept_texts.at[index];

    index -= f->kept_texts.count;
    return index < f->kept_calls.count ? f->kept_calls.at[index] : NULL;
}

/* If the word at `place` points to something that the finding keeps, this carries which one. */
static void carry_reference(struct archive *x, const struct finding *f, void *place)
{
    uint32_t number = is_reading(x) ? 0 : f->kept_texts.count + f->kept_calls.count;
    const void *item;

    memcpy(&item, place, sizeof item);
    while (number && kept_item(f, number) != item)
        number--;

    CARRY(x, number);
    if (number) {
        item = kept_item(f, number);
        memcpy(place, &item, sizeof item);
    }
}

/* Each cause has evidence of its own, which points only to what the finding keeps. So its pointers
 * are known by their values. No time or size equals one: the command is position-independent, and
 * so its heap lies terabytes up. */
static void carry_evidence(struct archive *x, struct finding *f)
{
    CARRY_VEC(x, &f->kept_texts);
    for (uint32_t i = 0; i < f->kept_texts.count; i++)
        carry_text(x, &f->kept_texts.at[i]);

    CARRY_VEC(x, &f->kept_calls);
    for (uint32_t i = 0; i < f->kept_calls.count; i++) {
        f->kept_calls.at[i] = carry_item(x, f->kept_calls.at[i], sizeof(struct call_summary));
        if (f->kept_calls.at[i])
            carry_call(x, f->kept_calls.at[i]);
    }

    size_t bytes = cause_info(f->cause)->evidence_size;
    f->evidence = carry_item(x, f->evidence, bytes);
    for (size_t at = 0; f->evidence && at + sizeof(void *) <= bytes; at += sizeof(void *))
        carry_reference(x, f, (char *)f->evidence + at);

    CARRY_VEC(x, &f->pays_with);
    for (uint32_t i = 0; i < f->pays_with.count; i++)
        carry_reference(x, f, &f->pays_with.at[i].call);

    carry_reference(x, f, &f->library_evidence.fix);
    carry_reference(x, f, &f->library_evidence.framework);
    carry_reference(x, f, &f->library_evidence.backward_node);
    carry_location(x, &f->library_evidence.backward);
}

static void carry_finding(struct archive *x, struct finding *f)
{
    char **names[] = {
        &f->api,   &f->source_line, &f->source_before, &f->library, &f->inside,        &f->kernel,
        &f->range, &f->process,     &f->suppressed,    &f->program, &f->inside_source,
    };

    for (size_t i = 0; i < COUNT_OF(names); i++)
        carry_text(x, names[i]);

    carry_location(x, &f->site);
    carry_texts(x, &f->callers);
    CARRY_VEC(x, &f->stack);
    for (uint32_t i = 0; i < f->stack.count; i++)
        carry_location(x, &f->stack.at[i]);

    CARRY_VEC(x, &f->waited_for);
    for (uint32_t i = 0; i < f->waited_for.count; i++) {
        carry_text(x, &f->waited_for.at[i].name);
        carry_text(x, &f->waited_for.at[i].stream);
        carry_location(x, &f->waited_for.at[i].site);
    }

    CARRY_VEC(x, &f->excerpt.host_waits);
    CARRY_VEC(x, &f->excerpt.gpu_work);
    carry_evidence(x, f);
}

static void carry_steps(struct archive *x, struct step_summary *steps)
{
    carry_location(x, &steps->site);
    CARRY_VEC(x, &steps->outliers);
    for (uint32_t i = 0; i < steps->outliers.count; i++)
        carry_location(x, &steps->outliers.at[i].site);
}

static void carry_work(struct archive *x, work_entries *entries)
{
    CARRY_VEC(x, entries);
    for (uint32_t i = 0; i < entries->count; i++) {
        carry_text(x, &entries->at[i].name);
        carry_location(x, &entries->at[i].site);
    }
}

static void carry_budget(struct archive *x, struct budget *budget)
{
    carry_work(x, &budget->work);
    carry_work(x, &budget->launch_gaps);
    CARRY_VEC(x, &budget->devices);
    CARRY_VEC(x, &budget->idle);
    for (uint32_t i = 0; i < budget->idle.count; i++)
        carry_location(x, &budget->idle.at[i].site);
}

static void carry_analysis(struct archive *x, struct analysis *a)
{
    char **names[] = {
        &a->process, &a->command, &a->device, &a->path, &a->tool, &a->why_incomplete,
    };

    for (size_t i = 0; i < COUNT_OF(names); i++)
        carry_text(x, names[i]);

    carry_steps(x, &a->steps);
    carry_budget(x, &a->budget);
    CARRY_VEC(x, &a->uses);

    CARRY_VEC(x, &a->notices);
    for (uint32_t i = 0; i < a->notices.count; i++)
        carry_text(x, &a->notices.at[i].text);

    CARRY_VEC(x, &a->findings);
    for (uint32_t i = 0; i < a->findings.count; i++)
        carry_finding(x, &a->findings.at[i]);
}

static void carry_place(struct archive *x, struct finding **place)
{
    *place = carry_item(x, *place, sizeof **place);
    if (*place)
        carry_finding(x, *place);
}

static void carry_rank(struct archive *x, struct rank_summary *s)
{
    carry_text(x, &s->process);
    carry_text(x, &s->path);
    carry_text(x, &s->last_seen);

    CARRY_VEC(x, &s->visits);
    CARRY_VEC(x, &s->edges);
    CARRY_VEC(x, &s->attendances);
    CARRY_VEC(x, &s->communicators);
    CARRY_VEC(x, &s->shares);
    CARRY_VEC(x, &s->promises);

    CARRY_VEC(x, &s->sites);
    for (uint32_t i = 0; i < s->sites.count; i++)
        carry_place(x, &s->sites.at[i].at);

    CARRY_VEC(x, &s->reasons);
    for (uint32_t i = 0; i < s->reasons.count; i++)
        carry_place(x, &s->reasons.at[i].at);
}

void carry_process(struct archive *x, struct process_summary *summary)
{
    CARRY(x, summary->number);
    summary->analysis = carry_item(x, summary->analysis, sizeof *summary->analysis);
    if (summary->analysis)
        carry_analysis(x, summary->analysis);

    summary->rank = carry_item(x, summary->rank, sizeof *summary->rank);
    if (summary->rank)
        carry_rank(x, summary->rank);
}
