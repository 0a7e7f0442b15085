/* Each field becomes one array. A field that is itself an array is stored item by item, so that
 * neighbouring threads still read neighbouring values. */
#include "tools/layout/arrays.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "tools/layout/type_name.h"

/* What differs between the languages. */
struct syntax {
    const char *before_name, *after_name, *closing;
    const char *comment;
    unsigned unfit_traits; /* a field with one of these cannot become an array */
    void (*declare)(char **text, const struct row *field, const char *name);
};

static void declare_in_c(char **text, const struct row *field, const char *name)
{
    const char *type = field->value->name;
    append(text, "    %s%s*%s;", type, blank_after(type), name);

    if (field->count > 1)
        append(text, " /* %" PRIu64 " * n: item k of element i is at [k * n + i] */", field->count);
    if (field->in_union)
        append(text, " /* was in a union */");
    append(text, "\n");
}

static void declare_in_fortran(char **text, const struct row *field, const char *name)
{
    append(text, "    %s, allocatable :: %s", field->value->name, name);

    if (field->count > 1)
        append(text, "(:,:) ! (n, %" PRIu64 ")\n", field->count);
    else
        append(text, "(:)\n");
}

static const struct syntax c_syntax = {
    .before_name = "struct ",
    .after_name = " {",
    .closing = "};",
    .comment = "//",
    .unfit_traits = TRAIT_DESCRIPTOR | TRAIT_MEMBER_POINTER,
    .declare = declare_in_c,
};

static const struct syntax fortran_syntax = {
    .before_name = "type :: ",
    .after_name = "",
    .closing = "end type",
    .comment = "!",
    .unfit_traits = TRAIT_DESCRIPTOR | TRAIT_MEMBER_POINTER | TRAIT_POINTER,
    .declare = declare_in_fortran,
};

/* Any byte of a non-ASCII character counts as a letter. */
static bool fits_identifier(unsigned char byte)
{
    return isalnum(byte) || byte == '_' || byte >= 0x80;
}

/* Allocated: "geo::Vec<float, 3>" becomes "geo_Vec_float_3", and "cells[].x" becomes "cells_x". */
static char *as_identifier(const char *text)
{
    char *name = xstrdup(text);
    char *end = name;

    for (const char *at = text; *at; at++) {
        if (!fits_identifier(*at))
            continue;

        bool follows_gap = end != name && !fits_identifier(at[-1]);
        if (follows_gap)
            *end++ = '_';
        *end++ = *at;
    }

    *end = '\0';
    return name;
}

/* Allocated. Names can clash: a base class may have a field of the same name, and a.b becomes a_b.
 * The later one then gets underscores. */
static char *unique_name(struct names *taken, const char *path)
{
    char *name = as_identifier(path);
    uint32_t last_taken_id = taken->texts.count;

    while (names_add(taken, name) <= last_taken_id)
        append(&name, "_");
    return name;
}

static void declare_fields(char **text, const struct layout *layout, const struct syntax *syntax)
{
    struct names taken = {0};

    for (uint32_t i = 0; i < layout->rows.count; i++) {
        const struct row *row = &layout->rows.at[i];
        if (row->kind != ROW_FIELD || ends_with(row->path, VTABLE_POINTER))
            continue;

        char *name = unique_name(&taken, row->path);
        bool is_open_ended = row->count == 0;

        if (is_open_ended || row->value->traits & syntax->unfit_traits)
            append(text, "    %s %s is left out\n", syntax->comment, row->path);
        else
            syntax->declare(text, row, name);
        free(name);
    }
    names_free(&taken);
}

char *declare_struct_of_arrays(const struct layout *layout)
{
    const struct syntax *syntax = &c_syntax;
    if (layout->language == LANGUAGE_FORTRAN)
        syntax = &fortran_syntax;

    char *name = as_identifier(layout->name);
    char *text = xasprintf("%s%s_arrays%s\n", syntax->before_name, name, syntax->after_name);
    free(name);

    declare_fields(&text, layout, syntax);
    append(&text, "%s\n", syntax->closing);
    return text;
}
