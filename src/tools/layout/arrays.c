/* Declares the struct of arrays that could replace an array of the type, in the type's language.
 * Each field becomes one array; a field that is an array itself is stored item by item, so that
 * neighbouring threads still read neighbouring values. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "tools/layout/layout.h"

/* geo::Vec<float, 3> becomes geo_Vec_float_3, and cells[].x becomes cells_x. */
static char *identifier(const char *text)
{
    char *name = xstrdup(text), *to = name;
    for (bool gap = false; *text; text++) {
        bool plain = isalnum((unsigned char)*text) || *text == '_' || *text & 0x80;
        if (plain && gap && to != name)
            *to++ = '_';
        if (plain)
            *to++ = *text;
        gap = !plain;
    }
    *to = '\0';
    return name;
}

/* A base class may have a field of the same name, and a.b meets a_b. */
static char *unique_name(struct names *taken, const char *path)
{
    char *name = identifier(path);
    for (uint32_t known = taken->texts.count; names_add(taken, name) <= known;)
        append(&name, "_");
    return name;
}

static void declare_in_c(char **text, const struct row *row, const char *name)
{
    const char *type = row->value->name;
    append(text, "    %s%s*%s;", type, ends_with(type, "*") ? "" : " ", name);
    if (row->count > 1)
        append(text, " /* %" PRIu64 " * n: item k of element i is at [k * n + i] */", row->count);
    if (row->in_union)
        append(text, " /* was in a union */");
    append(text, "\n");
}

static void declare_in_fortran(char **text, const struct row *row, const char *name)
{
    append(text, "    %s, allocatable :: %s", row->value->name, name);
    if (row->count > 1)
        append(text, "(:,:) ! (n, %" PRIu64 ")\n", row->count);
    else
        append(text, "(:)\n");
}

char *layout_declare_arrays(const struct layout *layout)
{
    bool fortran = layout->language == LANGUAGE_FORTRAN;
    unsigned unfit = TRAIT_DESCRIPTOR | TRAIT_MEMBER_POINTER | (fortran ? TRAIT_POINTER : 0);
    struct names taken = {0};
    char *name = identifier(layout->name);
    char *text = xasprintf(fortran ? "type :: %s_arrays\n" : "struct %s_arrays {\n", name);
    free(name);
    for (uint32_t i = 0; i < layout->rows.count; i++) {
        const struct row *row = &layout->rows.at[i];
        if (row->kind != ROW_FIELD || ends_with(row->path, "_vptr"))
            continue;
        name = unique_name(&taken, row->path);
        if (!row->count || row->value->traits & unfit)
            append(&text, "    %s %s is left out\n", fortran ? "!" : "//", row->path);
        else
            (fortran ? declare_in_fortran : declare_in_c)(&text, row, name);
        free(name);
    }
    append(&text, fortran ? "end type\n" : "};\n");
    names_free(&taken);
    return text;
}
