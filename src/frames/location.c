/* A place in a program, as a report names it. */
#include "frames/location.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

static char *copy_name(const struct trace *t, uint32_t name)
{
    if (!name)
        return NULL;
    return xstrdup(trace_text(t, name));
}

struct location location_of(const struct trace *t, uint32_t frame)
{
    const struct frame *f = &t->frames.at[frame];

    return (struct location){
        .is_known = frame != 0,
        .function = copy_name(t, f->function),
        .file = copy_name(t, f->file),
        .module = copy_name(t, f->module),
        .source = copy_or_null(trace_source(t, f->file, f->line)),
        .line = f->line,
        .offset = f->offset,
    };
}

struct location location_copy(struct location where)
{
    where.function = copy_or_null(where.function);
    where.file = copy_or_null(where.file);
    where.module = copy_or_null(where.module);
    where.source = copy_or_null(where.source);
    return where;
}

void location_free(struct location *where)
{
    free(where->function);
    free(where->file);
    free(where->module);
    free(where->source);
}

static int compare_texts(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "");
}

void location_keep_first(struct location *kept, struct location other)
{
    int order = compare_texts(other.module, kept->module);

    if (order == 0)
        order = compare_texts(other.function, kept->function);

    if (order < 0) {
        location_free(kept);
        *kept = other;
    } else {
        location_free(&other);
    }
}

char *location_text(const struct location *where)
{
    if (where->file && where->line)
        return xasprintf("%s:%u", base_name(where->file), where->line);
    if (where->function)
        return xstrdup(where->function);
    if (where->module)
        return xasprintf("%s+0x%" PRIx64, base_name(where->module), where->offset);
    return xstrdup("an unknown place");
}

char *location_phrase(const struct location *where)
{
    if (!where->is_known)
        return xstrdup("");

    char *text = location_text(where);
    set_text(&text, " %s %s", where->line ? "at" : "in", text);
    return text;
}

char *vouch_text(const struct location *where)
{
    char *place = location_text(where);

    /* --vouch looks in the program itself, unless it is told the library. */
    if (where->module && strstr(base_name(where->module), ".so"))
        append(&place, "@%s", where->module);

    char *word = as_shell_word(place);
    free(place);
    return word;
}
