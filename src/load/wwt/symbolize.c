/* Looks up each place of a recording once, then fetches the source lines. */
#include "load/wwt/symbolize.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/progress.h"
#include "load/wwt/tail_calls.h"

enum { LONGEST_SOURCE_LINE = 400 };

struct visit {
    struct recording *r;
    struct place place;
};

static int compare_places(const void *left, const void *right)
{
    const struct place *a = left, *b = right;
    return a->module != b->module ? compare64(a->module, b->module)
                                  : (a->offset > b->offset) - (a->offset < b->offset);
}

static void add_symbol(const struct source_frame *frame, void *closure)
{
    const struct visit *visit = closure;
    struct symbol_record record = {visit->place.offset, visit->place.module, frame->line};
    recording_add(visit->r, RECORD_SYMBOL, frame->returns_nothing ? SYMBOL_RETURNS_NOTHING : 0,
                  &record, sizeof record, frame->function, frame->file);
}

static struct binary *open_module(struct recording *r, const struct module *module)
{
    const char *path = trace_text(r->trace, module->path);
    struct error err;
    struct binary *b = binary_open(path, trace_text(r->trace, module->build_id), &err);
    if (!b && *path == '/') { /* the vDSO is no file */
        char *text = xasprintf("%s, so its frames have no names", err.text);
        recording_add(r, RECORD_NOTICE, 0, NULL, 0, text, NULL);
        free(text);
    }
    return b;
}

typedef VEC(struct place) place_list;

/* Sorted, with repeats. */
static place_list places_in_stacks(const struct recording *r)
{
    place_list places = {0};
    for (uint32_t s = 0; s < r->stacks.count; s++) {
        for (uint32_t i = 0; i < r->stacks.at[s].head.addresses; i++) {
            struct place place = recording_place(r, &r->stacks.at[s], i);
            if (place.module != NONE && !r->modules.at[place.module].is_tool)
                VEC_PUSH(&places, place);
        }
    }
    VEC_SORT(&places, compare_places);
    return places;
}

static void add_symbols(struct recording *r)
{
    struct binary **binaries = xcalloc(r->modules.count, sizeof *binaries);
    place_list places = places_in_stacks(r);
    for (uint32_t i = 0; i < places.count; i++) {
        uint32_t module = places.at[i].module;
        if (!i || module != places.at[i - 1].module)
            binaries[module] = open_module(r, &r->modules.at[module]);
    }
    free(places.at);
    restore_tail_calls(r, binaries);
    places = places_in_stacks(r);
    for (uint32_t i = 0; i < places.count; i++) {
        struct visit visit = {r, places.at[i]};
        progress_show("finding symbols for", r->path, i, places.count);
        if (binaries[visit.place.module] &&
            (!i || compare_places(&visit.place, &places.at[i - 1]) != 0))
            binary_look_up(binaries[visit.place.module], visit.place.offset, add_symbol, &visit);
    }
    for (uint32_t i = 0; i < r->modules.count; i++)
        binary_close(binaries[i]);
    free(binaries);
    free(places.at);
}

static int compare_keys(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* `wanted` are sorted pairs of one file and a line. */
static void add_lines(struct recording *r, const uint64_t *wanted, const uint64_t *end)
{
    const char *path = trace_text(r->trace, (uint32_t)(*wanted >> 32));
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
    char *text = NULL;
    size_t room = 0;
    for (struct id_record line = {1}; file && wanted < end && getline(&text, &room, file) > 0;
         line.id++) {
        if ((uint32_t)*wanted > line.id)
            continue;
        text[min64((int64_t)strcspn(text, "\r\n"), LONGEST_SOURCE_LINE)] = '\0';
        recording_add(r, RECORD_SOURCE, 0, &line, sizeof line, path, text);
        while (wanted < end && (uint32_t)*wanted <= line.id)
            wanted++;
    }
    free(text);
    if (file)
        fclose(file);
}

/* Each line that a frame names, and the one before it. */
static void add_sources(struct recording *r)
{
    VEC(uint64_t) wanted = {0};
    for (uint32_t i = 0; i < r->symbols.count; i++) {
        const struct symbol *s = &r->symbols.at[i];
        for (uint32_t back = 0; s->file && back < 2 && back < s->line; back++)
            VEC_PUSH(&wanted, key_pair(s->file, s->line - back));
    }
    VEC_SORT(&wanted, compare_keys);
    for (uint32_t first = 0, next = 0; first < wanted.count; first = next) {
        while (next < wanted.count && wanted.at[next] >> 32 == wanted.at[first] >> 32)
            next++;
        add_lines(r, wanted.at + first, wanted.at + next);
    }
    free(wanted.at);
}

void symbols_resolve(struct recording *r)
{
    add_symbols(r);
    add_sources(r);
}
