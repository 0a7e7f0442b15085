/* Flattens a type into rows, and works out for each field its alignment in an array and what a
 * warp fetches to read it. */
#include "tools/layout/layout.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum { MAX_ROWS = 100000 };

/* Where a record lies within the outermost one. */
struct place {
    unsigned depth;
    const char *path;
    uint64_t offset_bits[SIDES];
    uint64_t count;
    uint64_t strides; /* of all arrays around it, or-ed: their common power of two is what counts */
    bool in_union;
};

/* A warp's elements span a whole number of sectors, so every warp fetches as many as the first. */
static struct traffic traffic(uint64_t offset_bits, uint64_t bits, uint64_t stride_bytes)
{
    uint64_t sectors = 0, next = 0, sector_bits = 8 * SECTOR_BYTES;
    for (uint64_t thread = 0; bits && thread < WARP_THREADS; thread++) {
        uint64_t start = offset_bits + 8 * thread * stride_bytes;
        uint64_t first = start / sector_bits, last = (start + bits - 1) / sector_bits;
        sectors += last + 1 - (first > next ? first : next);
        next = last + 1;
    }
    double used_bits = (double)(WARP_THREADS * bits);
    return (struct traffic){sectors, sectors ? used_bits / (double)(sectors * sector_bits) : 0};
}

static enum misalignment misalignment(uint64_t offset, uint64_t strides, uint64_t alignment)
{
    uint64_t step = (strides | alignment) & -(strides | alignment);
    return offset % step ? MISALIGNED_ALWAYS : step < alignment ? MISALIGNED_SOMETIMES : ALIGNED;
}

static void describe_field(const struct layout *layout, struct row *row, const struct place *at)
{
    uint64_t bytes = row->value->bytes[layout->stored];
    uint64_t bits = row->is_bit_field ? row->bits[HOST] : 8 * bytes;
    row->count = at->count;
    row->in_union = at->in_union;
    if (!row->is_bit_field)
        row->misalignment =
            misalignment(row->offset_bits[HOST] / 8, at->strides, row->value->alignment[DEVICE]);
    row->in_structs =
        traffic(row->offset_bits[layout->stored], bits, layout->type->bytes[layout->stored]);
    row->in_arrays = traffic(0, bits, bytes);
}

static char *label(const struct layout *layout, const struct member *member)
{
    const struct type *type = member->type;
    char *text = xasprintf("%s%s", member->is_base ? "base " : "", type->name);
    if (member->name)
        append(&text, "%s%s",
               layout->language == LANGUAGE_FORTRAN ? " :: "
               : ends_with(text, "*")               ? ""
                                                    : " ",
               member->name);
    for (; type->kind == TYPE_ARRAY; type = type->element)
        append(&text, "%s", type->dimensions);
    if (member->width_bits)
        append(&text, " : %" PRIu64, member->width_bits);
    return text;
}

static char *path_to(const struct layout *layout, const char *outer, const struct member *member)
{
    bool fortran = layout->language == LANGUAGE_FORTRAN;
    const char *subscript = member->type->kind != TYPE_ARRAY ? "" : fortran ? "()" : "[]";
    if (!member->name)
        return NULL;
    return xasprintf("%s%s%s%s", outer,
                     !*outer   ? ""
                     : fortran ? "%"
                               : ".",
                     member->name, subscript);
}

static void add_members(struct layout *layout, const struct type *record, const struct place *at);

static void add_member(struct layout *layout, const struct member *member, struct place at)
{
    struct row row = {.depth = at.depth++,
                      .path = path_to(layout, at.path, member),
                      .label = label(layout, member),
                      .value = member->type,
                      .is_bit_field = member->width_bits};
    for (enum side side = 0; side < SIDES; side++) {
        row.offset_bits[side] = at.offset_bits[side] += member->offset_bits[side];
        row.bits[side] = member_bits(member, side);
    }
    for (; row.value->kind == TYPE_ARRAY; row.value = row.value->element) {
        at.count *= row.value->count;
        at.strides |= row.value->count == 1 ? 0 : row.value->element->bytes[HOST];
    }
    bool whole = row.value->kind == TYPE_VALUE || (row.value->is_vector && row.path);
    row.kind = whole && row.path ? ROW_FIELD : ROW_GROUP;
    if (row.kind == ROW_FIELD)
        describe_field(layout, &row, &at);
    layout->differs |=
        row.offset_bits[HOST] != row.offset_bits[DEVICE] || row.bits[HOST] != row.bits[DEVICE];
    VEC_PUSH(&layout->rows, row);
    at.path = row.path ? row.path : at.path;
    if (!whole && row.value->data_bits)
        add_members(layout, row.value, &at);
}

static void add_padding(struct layout *layout, const struct place *at, const uint64_t *from_bits,
                        const uint64_t *to_bits)
{
    struct row row = {.kind = ROW_PADDING, .depth = at->depth};
    for (enum side side = 0; side < SIDES; side++) {
        row.offset_bits[side] = at->offset_bits[side] + from_bits[side];
        row.bits[side] = to_bits[side] > from_bits[side] ? to_bits[side] - from_bits[side] : 0;
    }
    if (!row.bits[HOST] && !row.bits[DEVICE])
        return;
    bool unsure = layout->type->traits & TRAIT_VIRTUAL_BASE;
    row.label = xstrdup(unsure ? "(padding or a virtual base)" : "(padding)");
    VEC_PUSH(&layout->rows, row);
}

static void add_members(struct layout *layout, const struct type *record, const struct place *at)
{
    uint64_t end_bits[SIDES] = {0, 0};
    struct place inner = *at;
    inner.in_union |= record->kind == TYPE_UNION;
    for (uint32_t i = 0; i < record->member_count && layout->rows.count < MAX_ROWS; i++) {
        const struct member *member = &record->members[i];
        add_padding(layout, at, end_bits, member->offset_bits);
        add_member(layout, member, inner);
        for (enum side side = 0; side < SIDES; side++) {
            uint64_t end = member->offset_bits[side] + member_bits(member, side);
            end_bits[side] = end > end_bits[side] ? end : end_bits[side];
        }
    }
    add_padding(layout, at, end_bits,
                (uint64_t[SIDES]){8 * record->bytes[HOST], 8 * record->bytes[DEVICE]});
}

static bool fill(struct layout *layout, Dwarf_Die *die, struct error *err)
{
    const struct type *type = layout->type = type_read(&layout->types, die, err);
    if (!type)
        return false;
    if (type->kind != TYPE_STRUCT && type->kind != TYPE_UNION)
        return fail(err, "%s is no struct, class or union: it is %s of %" PRIu64 " bytes",
                    layout->name, type->kind == TYPE_ARRAY ? "an array" : "a single value",
                    type->bytes[HOST]);
    layout->stored = type->traits & TRAIT_PACKED ? HOST : DEVICE;
    layout->differs = type->bytes[HOST] != type->bytes[DEVICE];
    for (enum side side = 0; side < SIDES; side++)
        layout->padding_bytes[side] =
            max64((int64_t)(8 * type->bytes[side] - type->data_bits), 0) / 8;
    add_members(layout, type,
                &(struct place){.path = "", .count = 1, .strides = type->bytes[HOST]});
    if (layout->rows.count >= MAX_ROWS)
        return fail(err, "%s has more than %d fields; ask for one of its parts", layout->name,
                    MAX_ROWS);
    layout_add_remarks(layout);
    layout->arrays = layout_declare_arrays(layout);
    return true;
}

struct layout *layout_new(const struct catalog *catalog, const struct entry *entry,
                          struct error *err)
{
    Dwarf_Die die = entry->die;
    struct layout *layout = xmalloc(sizeof *layout);
    *layout = (struct layout){.types.catalog = catalog,
                              .name = names_text(&catalog->names, entry->name),
                              .file = die_file(&die),
                              .line = die_number(&die, DW_AT_decl_line, 0),
                              .pointer_bytes = die_pointer_bytes(&die),
                              .language = die_language(&die)};
    if (fill(layout, &die, err))
        return layout;
    layout_free(layout);
    return NULL;
}

void layout_free(struct layout *layout)
{
    if (!layout)
        return;
    for (uint32_t i = 0; i < layout->rows.count; i++) {
        free(layout->rows.at[i].path);
        free(layout->rows.at[i].label);
    }
    for (uint32_t i = 0; i < layout->remarks.count; i++)
        free(layout->remarks.at[i].text);
    free(layout->rows.at);
    free(layout->remarks.at);
    free(layout->arrays);
    types_free(&layout->types);
    free(layout);
}
