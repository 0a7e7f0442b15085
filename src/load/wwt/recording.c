/* A recording's life cycle, and the look-ups that all its users share. */
#include "load/wwt/recording.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/sort.h"

struct recording *recording_new(const char *path)
{
    struct recording *r = xcalloc(1, sizeof *r);

    r->trace = trace_new(path);
    r->path = xstrdup(path);
    return r;
}

void recording_close(struct recording *r)
{
    if (!r)
        return;

    free(r->calls.at);
    free(r->open_calls.at);
    free(r->range_edges.at);
    free(r->modules.at);
    free(r->stacks.at);
    free(r->stack_words.at);
    free(r->symbols.at);
    free(r->shapes.at);
    free(r->graphs.at);
    free(r->graph_kernels.at);
    free(r->costs.at);
    free(r->counted_costs.at);
    map_free(&r->stack_of_stretch);
    free(r->uses.at);
    free(r->error_reads.at);
    free(r->address_lists.at);
    free(r->contents.at);
    free(r->appendix.at);

    map_free(&r->name_of);
    map_free(&r->python_symbol_of);
    map_free(&r->context_of);
    map_free(&r->graph_of);
    map_free(&r->frame_of_stack);
    map_free(&r->address_list_of);
    map_free(&r->content_of);
    map_free(&r->open_call_of);
    map_free(&r->open_collective_of);
    map_free(&r->last_read_of);
    map_free(&r->printing_kernels);
    map_free(&r->symbol_at);

    trace_close(r->trace);
    free(r->path);
    free(r);
}

static int compare_calls(const void *left, const void *right)
{
    const struct raw_call *a = left, *b = right;
    return compare64(a->record.start_ns, b->record.start_ns);
}

static int compare_edges(const void *left, const void *right)
{
    const struct range_edge *a = left, *b = right;
    return compare64(a->record.at_ns, b->record.at_ns);
}

struct call_start {
    int64_t ns;
    uint32_t call;
};

static int compare_starts(const void *left, const void *right)
{
    const struct call_start *a = left, *b = right;
    return compare64(a->ns, b->ns);
}

/* Merging the threads would move each call several times, so their far smaller starts are moved. */
static void sort_calls(struct recording *r)
{
    uint32_t count = r->calls.count;
    struct call_start *starts = xmalloc(count * sizeof *starts);
    struct raw_call *sorted = xmalloc(r->calls.room * sizeof *sorted);

    for (uint32_t i = 0; i < count; i++)
        starts[i] = (struct call_start){r->calls.at[i].record.start_ns, i};
    sort_inline(starts, count, sizeof *starts, compare_starts);
    for (uint32_t i = 0; i < count; i++)
        sorted[i] = r->calls.at[starts[i].call];

    free(starts);
    free(r->calls.at);
    r->calls.at = sorted;
}

void recording_sort(struct recording *r)
{
    if (!VEC_IS_SORTED(&r->calls, compare_calls))
        sort_calls(r);
    VEC_SORT(&r->range_edges, compare_edges);
}

uint32_t recording_name(const struct recording *r, uint32_t id)
{
    return map_get_or(&r->name_of, id, 0);
}

/* After a dlclose, another module may get the same addresses. Then the one that was seen last
 * before `at_ns` counts. */
static uint32_t module_at(const struct recording *r, uint64_t address, int64_t at_ns)
{
    uint32_t best = NONE;

    for (uint32_t i = 0; i < r->modules.count; i++) {
        const struct module_record *mapping = &r->modules.at[i].mapping;
        if (address < mapping->start || address >= mapping->end)
            continue;

        bool replaces_best = best != NONE && mapping->seen_ns <= at_ns &&
                             mapping->seen_ns > r->modules.at[best].mapping.seen_ns;
        if (best == NONE || replaces_best)
            best = i;
    }
    return best;
}

struct place recording_place(const struct recording *r, const struct raw_stack *stack, uint32_t i)
{
    uint64_t address = r->stack_words.at[stack->first_word + i] - 1;
    struct place place = {.module = module_at(r, address, stack->head.seen_ns), .offset = address};

    if (place.module != NONE)
        place.offset -= r->modules.at[place.module].mapping.bias;
    return place;
}

bool is_program_place(const struct recording *r, struct place place)
{
    return place.module != NONE && !r->modules.at[place.module].is_tool;
}

uint64_t place_key(struct place place)
{
    return hash_word(hash_word(0, place.module), place.offset);
}
