/* An event on the host names its process. One on the GPU has a device for its pid, so it goes by
 * its tag or, if there is none, by the call that has its correlation. */
#include "load/kineto/processes.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "load/builder.h"

#define DIGITS "0123456789"

/* A tag is in brackets, begins with a letter and ends with a digit. */
static struct rank_tag tag_between(const char *open, const char *close)
{
    struct rank_tag tag = {""};
    if (!open || !close || close - open < 3 || close - open + 1 >= TAG_BYTES)
        return tag;

    if (isalpha((unsigned char)open[1]) && isdigit((unsigned char)close[-1]))
        memcpy(tag.text, open, (size_t)(close - open + 1));
    return tag;
}

struct rank_tag tag_before(struct json_token pid)
{
    if (!pid.length || pid.text[0] != '[')
        return (struct rank_tag){""};
    return tag_between(pid.text, memchr(pid.text, ']', pid.length));
}

struct rank_tag tag_after(struct json_token name)
{
    if (!name.length || name.text[name.length - 1] != ']')
        return (struct rank_tag){""};

    const char *open = memrchr(name.text, '[', name.length);
    if (!open || open == name.text || open[-1] != ' ')
        return (struct rank_tag){""};
    return tag_between(open, name.text + name.length - 1);
}

void processes_note_call(struct kineto_processes *all, const struct kineto_event *e, uint32_t call)
{
    struct kineto_process process = {.pid = e->pid, .tag = e->tag};
    uint32_t index =
        map_intern(&all->index, all->list.at, all->list.count, &process, sizeof process);

    if (index == all->list.count)
        VEC_PUSH(&all->list, process);
    if (!all->runs.count || all->runs.at[all->runs.count - 1].process != index)
        VEC_PUSH(&all->runs, (struct call_run){call, index});
}

static bool have_distinct_tags(const struct kineto_processes *all)
{
    for (uint32_t i = 0; i < all->list.count; i++) {
        if (!all->list.at[i].tag.text[0])
            return false;
        for (uint32_t k = 0; k < i; k++)
            if (strcmp(all->list.at[i].tag.text, all->list.at[k].tag.text) == 0)
                return false;
    }
    return true;
}

bool processes_index_calls(struct kineto_processes *all, const struct trace *t)
{
    if (have_distinct_tags(all))
        return true;

    uint32_t run = 0;
    for (uint32_t i = 0; i < t->calls.count; i++) {
        if (run + 1 < all->runs.count && all->runs.at[run + 1].first_call == i)
            run++;

        uint32_t process = all->runs.at[run].process;
        uint32_t correlation = t->calls.at[i].correlation;
        if (map_get_or(&all->by_correlation, correlation, process) != process)
            return false;
        map_set(&all->by_correlation, correlation, process);
    }
    return true;
}

bool process_owns(const struct kineto_processes *all, uint32_t process,
                  const struct kineto_event *e)
{
    const struct kineto_process *own = &all->list.at[process];
    bool goes_by_tags = !all->by_correlation.used;

    if (goes_by_tags && e->tag.text[0])
        return strcmp(e->tag.text, own->tag.text) == 0;

    switch (e->category) {
    case CATEGORY_KERNEL:
    case CATEGORY_COPY:
    case CATEGORY_MEMSET:
    case CATEGORY_SYNC:
        return map_get(&all->by_correlation, (uint32_t)e->correlation) == process;
    case CATEGORY_OVERHEAD:
    case CATEGORY_COUNTERS:
    case CATEGORY_CAPTURE:
        return true;
    default:
        return e->pid == own->pid;
    }
}

int32_t process_rank(const struct kineto_processes *all, uint32_t process)
{
    const char *tag = all->list.at[process].tag.text;
    char *rest;
    int64_t rank = strtoll(tag + strcspn(tag, DIGITS), &rest, 10);

    /* "[TP01-DP02]" is a place in a grid of ranks whose shape the file does not give. */
    if (*rest != ']')
        return -1;
    return clamp_rank(rank);
}

void processes_free(struct kineto_processes *all)
{
    free(all->list.at);
    free(all->runs.at);
    map_free(&all->index);
    map_free(&all->by_correlation);
}
