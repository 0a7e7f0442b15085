/* Walks over a type depth first, in the order of offsets. For each field, it works out the
 * alignment in an array and what a warp fetches to read it. */
#include "tools/layout/rows.h"

#include <inttypes.h>

#include "base/text.h"
#include "tools/layout/type_name.h"

/* Nobody reads a longer table, and a few levels of nesting could otherwise make billions. */
enum { MAX_ROWS = 100000 };

/* Where a record or member lies within the outermost type. */
struct position {
    unsigned depth;
    const char *path;
    uint64_t offset_bits[SIDES];
    uint64_t count; /* the product of the lengths of the arrays around it */
    bool in_union;

    /* The bitwise or of those arrays' strides on the host. Only its lowest bit matters: that is the
     * largest power of two that divides them all. */
    uint64_t strides;
};

/* Thread i reads `bits` at `offset_bits` in element i. A warp's elements span a whole number of
 * sectors, so every warp fetches as many as the first. */
static struct traffic traffic_of(uint64_t offset_bits, uint64_t bits, uint64_t stride_bytes)
{
    const uint64_t sector_bits = 8 * SECTOR_BYTES;
    struct traffic traffic = {0};
    uint64_t first_unfetched = 0;

    if (!bits)
        return traffic;

    for (uint64_t thread = 0; thread < WARP_THREADS; thread++) {
        uint64_t start = offset_bits + 8 * thread * stride_bytes;
        uint64_t first = max_unsigned(start / sector_bits, first_unfetched);

        first_unfetched = (start + bits - 1) / sector_bits + 1;
        traffic.sectors += first_unfetched - first;
    }

    traffic.used = (double)(WARP_THREADS * bits) / (double)(traffic.sectors * sector_bits);
    return traffic;
}

/* The field's copies lie at `offset` plus multiples of `step`. A double at offset 0 of a struct of
 * 20 bytes has a step of 4, so some copies are aligned. At offset 2, none would be. */
static enum misalignment misalignment_of(uint64_t offset, uint64_t strides, uint64_t alignment)
{
    uint64_t step = lowest_bit(strides | alignment);

    if (offset % step != 0)
        return MISALIGNED_ALWAYS;
    if (step < alignment)
        return MISALIGNED_SOMETIMES;
    return ALIGNED;
}

static void describe_field(const struct layout *layout, struct row *row, const struct position *at)
{
    enum side stored = layout->stored;
    uint64_t value_bytes = row->value->bytes[stored];
    uint64_t read_bits = 8 * value_bytes;

    row->kind = ROW_FIELD;
    row->count = at->count;
    row->in_union = at->in_union;

    if (row->is_bit_field)
        read_bits = row->bits[HOST];
    else
        row->misalignment =
            misalignment_of(row->offset_bits[HOST] / 8, at->strides, row->value->alignment[DEVICE]);

    row->in_structs = traffic_of(row->offset_bits[stored], read_bits, layout->type->bytes[stored]);
    row->in_arrays = traffic_of(0, read_bits, value_bytes);
}

/* Allocated, as in "float matrix[2][3]", "real :: flux(6)" or "unsigned int low : 3". */
static char *declaration_of(const struct member *member, enum language language)
{
    char *text = xstrdup(member->type->name);
    if (member->is_base)
        set_text(&text, "base %s", text);

    if (member->name && language == LANGUAGE_FORTRAN)
        append(&text, " :: %s", member->name);
    else if (member->name)
        append(&text, "%s%s", blank_after(text), member->name);

    for (const struct type *type = member->type; type->kind == TYPE_ARRAY; type = type->element)
        append(&text, "%s", type->dimensions);

    if (member->width_bits)
        append(&text, " : %" PRIu64, member->width_bits);
    return text;
}

/* Allocated, as in "cells[].pos" or Fortran's "cells()%pos". NULL if the member has no name. */
static char *path_of(const struct member *member, const char *outer, enum language language)
{
    if (!member->name)
        return NULL;

    const char *separator = ".";
    const char *subscript = "[]";
    if (language == LANGUAGE_FORTRAN) {
        separator = "%";
        subscript = "()";
    }

    if (!*outer)
        separator = "";
    if (member->type->kind != TYPE_ARRAY)
        subscript = "";
    return xasprintf("%s%s%s%s", outer, separator, member->name, subscript);
}

/* Moves from a record's position to that of its member, or of the first item if the member is an
 * array. Returns the type that lies there. */
static const struct type *enter_member(struct position *at, const struct member *member)
{
    for (enum side side = 0; side < SIDES; side++)
        at->offset_bits[side] += member->offset_bits[side];

    const struct type *type = member->type;
    while (type->kind == TYPE_ARRAY) {
        at->count *= type->count;
        if (type->count != 1)
            at->strides |= type->element->bytes[HOST];
        type = type->element;
    }
    return type;
}

static void add_record(struct layout *layout, const struct type *record, struct position at);

/* `at` is the position of the record that has the member. */
static void add_member(struct layout *layout, const struct member *member, struct position at)
{
    const struct type *value = enter_member(&at, member);
    struct row row = {
        .kind = ROW_GROUP,
        .depth = at.depth,
        .path = path_of(member, at.path, layout->language),
        .label = declaration_of(member, layout->language),
        .value = value,
        .is_bit_field = member->width_bits > 0,
    };

    for (enum side side = 0; side < SIDES; side++) {
        row.offset_bits[side] = at.offset_bits[side];
        row.bits[side] = member_bits(member, side);
    }

    /* A vector is one field, unless it is a base class, whose parts are named one by one. */
    bool is_field = row.path && (value->kind == TYPE_VALUE || value->is_vector);
    if (is_field)
        describe_field(layout, &row, &at);
    VEC_PUSH(&layout->rows, row);

    if (is_field || value->kind == TYPE_VALUE || !value->data_bits)
        return;

    at.depth++;
    if (row.path)
        at.path = row.path;
    add_record(layout, value, at);
}

/* Adds a row if either side has a gap between these offsets within the record at `at`. */
static void add_padding(struct layout *layout, const struct position *at,
                        const uint64_t from_bits[SIDES], const uint64_t to_bits[SIDES])
{
    struct row row = {.kind = ROW_PADDING, .depth = at->depth};

    for (enum side side = 0; side < SIDES; side++) {
        row.offset_bits[side] = at->offset_bits[side] + from_bits[side];
        if (to_bits[side] > from_bits[side])
            row.bits[side] = to_bits[side] - from_bits[side];
    }
    if (!row.bits[HOST] && !row.bits[DEVICE])
        return;

    if (layout->type->traits & TRAIT_VIRTUAL_BASE)
        row.label = xstrdup("(padding or a virtual base)");
    else
        row.label = xstrdup("(padding)");
    VEC_PUSH(&layout->rows, row);
}

static void add_record(struct layout *layout, const struct type *record, struct position at)
{
    uint64_t end_bits[SIDES] = {0}; /* of the members so far */

    if (record->kind == TYPE_UNION)
        at.in_union = true;

    for (uint32_t i = 0; i < record->member_count; i++) {
        const struct member *member = &record->members[i];
        if (layout->rows.count >= MAX_ROWS)
            return;

        add_padding(layout, &at, end_bits, member->offset_bits);
        add_member(layout, member, at);

        for (enum side side = 0; side < SIDES; side++)
            end_bits[side] = max_unsigned(end_bits[side], member_end_bits(member, side));
    }

    uint64_t record_bits[SIDES] = {8 * record->bytes[HOST], 8 * record->bytes[DEVICE]};
    add_padding(layout, &at, end_bits, record_bits);
}

bool layout_add_rows(struct layout *layout, struct error *err)
{
    /* The type itself is taken to be the element of an array. */
    struct position start = {.path = "", .count = 1, .strides = layout->type->bytes[HOST]};
    add_record(layout, layout->type, start);

    if (layout->rows.count >= MAX_ROWS)
        return fail(err, "%s has more than %d fields; ask for one of its parts", layout->name,
                    MAX_ROWS);
    return true;
}
