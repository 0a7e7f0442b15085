/* Walks over a recording's stacks, and asks symbols/ about each distinct place and source line
 * once. Every answer becomes a record, so that the file can be read on any machine later. */
#include "load/wwt/symbolize.h"

#include <stdlib.h>

#include "base/progress.h"
#include "load/wwt/append.h"
#include "load/wwt/tail_calls.h"
#include "load/wwt/value_uses.h"
#include "symbols/binary.h"
#include "symbols/source.h"

typedef VEC(struct place) place_list;

static int compare_places(const void *left, const void *right)
{
    const struct place *a = left, *b = right;

    if (a->module != b->module)
        return compare64(a->module, b->module);
    return compare_unsigned(a->offset, b->offset);
}

/* The places of the program in all stacks: sorted, with repeats. */
static place_list places_in_stacks(const struct recording *r)
{
    place_list places = {0};

    for (uint32_t s = 0; s < r->stacks.count; s++) {
        const struct raw_stack *stack = &r->stacks.at[s];

        for (uint32_t i = 0; i < stack->head.addresses; i++) {
            struct place place = recording_place(r, stack, i);
            if (is_program_place(r, place))
                VEC_PUSH(&places, place);
        }
    }

    VEC_SORT(&places, compare_places);
    return places;
}

/* On another machine, every library of a framework is one of these. They get one notice. */
struct unreadable {
    uint32_t count;
    struct error first;
};

static struct binary *open_module(const struct recording *r, const struct module *module,
                                  struct unreadable *unreadable)
{
    const char *path = trace_text(r->trace, module->path);
    struct error err;
    struct binary *binary = binary_open(path, trace_text(r->trace, module->build_id), &err);

    /* The vDSO has a name but no file, which is worth no notice. */
    if (!binary && *path == '/' && unreadable->count++ == 0)
        unreadable->first = err;
    return binary;
}

static void note_unreadable(struct recording *r, const struct unreadable *unreadable)
{
    char *text;

    if (unreadable->count == 1)
        text = xasprintf("%s, so its frames have no names", unreadable->first.text);
    else
        text = xasprintf("%u of the run's binaries cannot be read, so their frames have no names; "
                         "for one, %s. Run whywait report where the program ran",
                         unreadable->count, unreadable->first.text);

    recording_add(r, (struct new_record){.kind = RECORD_NOTICE, .first_text = text});
    free(text);
}

/* An array by module, with NULL for those that are on no stack or cannot be read. */
static struct binary **open_binaries(struct recording *r)
{
    struct binary **binaries = xcalloc(r->modules.count, sizeof *binaries);
    place_list places = places_in_stacks(r);
    struct unreadable unreadable = {0};
    uint32_t previous = NONE;

    for (uint32_t i = 0; i < places.count; i++) {
        uint32_t module = places.at[i].module;
        if (module != previous)
            binaries[module] = open_module(r, &r->modules.at[module], &unreadable);
        previous = module;
    }

    if (unreadable.count)
        note_unreadable(r, &unreadable);
    free(places.at);
    return binaries;
}

static void close_binaries(const struct recording *r, struct binary **binaries)
{
    for (uint32_t i = 0; i < r->modules.count; i++)
        binary_close(binaries[i]);
    free(binaries);
}

struct place_visit {
    struct recording *recording;
    struct place place;
};

static void add_symbol(const struct source_frame *frame, void *closure)
{
    const struct place_visit *visit = closure;
    struct symbol_record fields = {
        .offset = visit->place.offset,
        .module = visit->place.module,
        .line = frame->line,
    };
    struct new_record record = {
        .kind = RECORD_SYMBOL,
        .fields = &fields,
        .field_bytes = sizeof fields,
        .first_text = frame->function,
        .second_text = frame->file,
    };

    if (frame->returns_nothing)
        record.flags = SYMBOL_RETURNS_NOTHING;
    recording_add(visit->recording, record);
}

static void add_symbols(struct recording *r, struct binary *const *binaries)
{
    place_list places = places_in_stacks(r);

    for (uint32_t i = 0; i < places.count; i++) {
        struct place_visit visit = {.recording = r, .place = places.at[i]};
        struct binary *binary = binaries[visit.place.module];
        bool is_repeat = i > 0 && compare_places(&places.at[i], &places.at[i - 1]) == 0;

        progress_show("finding symbols for", r->path, i, places.count);
        if (binary && !is_repeat)
            binary_look_up(binary, visit.place.offset, add_symbol, &visit);
    }
    free(places.at);
}

struct source_line {
    uint32_t file, line;
};
typedef VEC(struct source_line) source_lines;

static int compare_source_lines(const void *left, const void *right)
{
    const struct source_line *a = left, *b = right;
    return compare_unsigned(key_pair(a->file, a->line), key_pair(b->file, b->line));
}

/* The line of each symbol and the line before it: sorted, with repeats. */
static source_lines lines_of_symbols(const struct recording *r)
{
    source_lines lines = {0};

    for (uint32_t i = 0; i < r->symbols.count; i++) {
        const struct symbol *symbol = &r->symbols.at[i];
        if (!symbol->file || !symbol->line)
            continue;

        VEC_PUSH(&lines, (struct source_line){.file = symbol->file, .line = symbol->line});
        if (symbol->line > 1)
            VEC_PUSH(&lines, (struct source_line){.file = symbol->file, .line = symbol->line - 1});
    }

    VEC_SORT(&lines, compare_source_lines);
    return lines;
}

struct file_visit {
    struct recording *recording;
    const char *path;
};

static void add_source_line(uint32_t line, const char *text, void *closure)
{
    const struct file_visit *visit = closure;
    struct id_record fields = {.id = line};
    struct new_record record = {
        .kind = RECORD_SOURCE,
        .fields = &fields,
        .field_bytes = sizeof fields,
        .first_text = visit->path,
        .second_text = text,
    };

    recording_add(visit->recording, record);
}

static void add_source_lines(struct recording *r)
{
    source_lines wanted = lines_of_symbols(r);
    VEC(uint32_t) of_file = {0};

    for (uint32_t i = 0; i < wanted.count; i++) {
        uint32_t file = wanted.at[i].file;
        VEC_PUSH(&of_file, wanted.at[i].line);

        bool file_has_more = i + 1 < wanted.count && wanted.at[i + 1].file == file;
        if (file_has_more)
            continue;

        struct file_visit visit = {.recording = r, .path = trace_text(r->trace, file)};
        source_read_lines(visit.path, of_file.at, of_file.count, add_source_line, &visit);
        of_file.count = 0;
    }

    free(of_file.at);
    free(wanted.at);
}

void recording_symbolize(struct recording *r)
{
    struct binary **binaries = open_binaries(r);

    find_value_uses(r, binaries);

    /* This comes before the symbols, since the restored frames need symbols too. */
    restore_tail_calls(r, binaries);
    add_symbols(r, binaries);
    close_binaries(r, binaries);

    add_source_lines(r);
}
