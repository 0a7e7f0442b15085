/* Runs the steps that make a layout, and owns what they allocate. */
#include "tools/layout/layout.h"

#include <inttypes.h>
#include <stdlib.h>

#include "tools/layout/arrays.h"
#include "tools/layout/remarks.h"
#include "tools/layout/rows.h"

static bool read_record(struct layout *layout, Dwarf_Die *die, struct error *err)
{
    const struct type *type = type_pool_read(&layout->pool, die, err);
    if (!type)
        return false;

    if (type->kind != TYPE_STRUCT && type->kind != TYPE_UNION)
        return fail(err, "%s is no struct, class or union: it is %s of %" PRIu64 " bytes",
                    layout->name, type->kind == TYPE_ARRAY ? "an array" : "a single value",
                    type->bytes[HOST]);

    layout->type = type;
    return true;
}

static void summarise(struct layout *layout)
{
    const struct type *type = layout->type;

    /* nvcc keeps a packing that it sees. */
    layout->stored = DEVICE;
    if (type->traits & TRAIT_PACKED)
        layout->stored = HOST;

    for (enum side side = 0; side < SIDES; side++) {
        uint64_t bits = 8 * type->bytes[side];
        if (bits > type->data_bits)
            layout->padding_bytes[side] = (bits - type->data_bits) / 8;
    }
}

static bool sides_differ(const struct layout *layout)
{
    for (uint32_t i = 0; i < layout->rows.count; i++) {
        const struct row *row = &layout->rows.at[i];
        if (row->kind == ROW_PADDING)
            continue;

        if (row->offset_bits[HOST] != row->offset_bits[DEVICE])
            return true;
        if (row->bits[HOST] != row->bits[DEVICE])
            return true;
    }
    return layout->type->bytes[HOST] != layout->type->bytes[DEVICE];
}

static bool analyse(struct layout *layout, Dwarf_Die *die, struct error *err)
{
    if (!read_record(layout, die, err))
        return false;

    summarise(layout);
    if (!layout_add_rows(layout, err))
        return false;

    layout->differs = sides_differ(layout);
    layout_add_remarks(layout);
    layout->struct_of_arrays = declare_struct_of_arrays(layout);
    return true;
}

struct layout *layout_new(const struct catalog *catalog, const struct entry *entry,
                          struct error *err)
{
    Dwarf_Die die = entry->die;
    struct layout *layout = xmalloc(sizeof *layout);

    *layout = (struct layout){
        .pool.catalog = catalog,
        .name = names_text(&catalog->names, entry->name),
        .file = die_file(&die),
        .line = die_number(&die, DW_AT_decl_line, 0),
        .pointer_bytes = die_pointer_bytes(&die),
        .language = die_language(&die),
    };

    if (!analyse(layout, &die, err)) {
        layout_free(layout);
        return NULL;
    }
    return layout;
}

void layout_free(struct layout *layout)
{
    if (!layout)
        return;

    for (uint32_t i = 0; i < layout->rows.count; i++) {
        free(layout->rows.at[i].path);
        free(layout->rows.at[i].label);
    }
    free(layout->rows.at);

    for (uint32_t i = 0; i < layout->remarks.count; i++)
        free(layout->remarks.at[i].text);
    free(layout->remarks.at);

    free(layout->struct_of_arrays);
    type_pool_free(&layout->pool);
    free(layout);
}
