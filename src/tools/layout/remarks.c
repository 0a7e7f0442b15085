/* Says in words what can go wrong when a kernel gets this type from the host. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "tools/layout/layout.h"

enum { MAX_LISTED = 6 };

typedef bool row_test(const struct row *row, unsigned wanted);

static bool is_misaligned(const struct row *row, unsigned how)
{
    return row->misalignment == how;
}

static bool has_trait(const struct row *row, unsigned traits)
{
    return row->value->traits & traits;
}

/* The fields that pass the test, or NULL. */
static char *list_fields(const struct layout *layout, row_test *test, unsigned wanted)
{
    char *list = NULL;
    unsigned count = 0;
    for (uint32_t i = 0; i < layout->rows.count; i++) {
        const struct row *row = &layout->rows.at[i];
        if (row->kind == ROW_FIELD && test(row, wanted) && count++ < MAX_LISTED)
            append(&list, "%s%s", list ? ", " : "", row->path);
    }
    if (count > MAX_LISTED)
        append(&list, " and %u more", count - MAX_LISTED);
    return list;
}

static void remark(struct layout *layout, const char *kind, char *text)
{
    VEC_PUSH(&layout->remarks, (struct remark){kind, text});
}

static void remark_on_fields(struct layout *layout, const char *kind, row_test *test,
                             unsigned wanted, const char *text)
{
    char *fields = list_fields(layout, test, wanted);
    if (fields)
        remark(layout, kind, xasprintf("%s: %s", fields, text));
    free(fields);
}

static const struct row *first_moved_field(const struct layout *layout)
{
    for (uint32_t i = 0; i < layout->rows.count; i++) {
        const struct row *row = &layout->rows.at[i];
        if (row->kind == ROW_FIELD && row->offset_bits[HOST] != row->offset_bits[DEVICE])
            return row;
    }
    return NULL;
}

static void remark_on_difference(struct layout *layout)
{
    const struct type *type = layout->type;
    const struct row *moved = first_moved_field(layout);
    char *text = NULL;
    if (type->bytes[HOST] != type->bytes[DEVICE])
        append(&text, "It has %" PRIu64 " bytes on the host and %" PRIu64 " on the device. ",
               type->bytes[HOST], type->bytes[DEVICE]);
    if (moved)
        append(&text, "The first field that moves is %s. ", moved->path);
    append(&text, "Device code that declares it %s reads %s wrongly. ",
           type->traits & TRAIT_PACKED ? "without the packing" : "with the device's alignments",
           moved ? "even a single one" : "all but the first of an array");
    if (type->traits & TRAIT_PACKED)
        append(&text, "Drop the packing, and order the fields from wide to narrow.");
    else if (layout->pointer_bytes == 4)
        append(&text, "Give 8-byte and vector fields their alignment with alignas, or compile "
                      "the host's code with -malign-double.");
    else
        append(&text, "Take vector types from CUDA's vector_types.h, or align them as it does.");
    remark(layout, "differs", text);
}

void layout_add_remarks(struct layout *layout)
{
    unsigned traits = layout->type->traits;
    if (layout->differs)
        remark_on_difference(layout);
    if (traits & TRAIT_PACKED)
        remark(
            layout, "packed",
            xstrdup("It is packed, or a part of it is. Where nvcc sees the same packing it keeps "
                    "the host's layout and reads fields in narrow pieces, which is slow; through "
                    "a plain pointer, a misaligned field faults with \"misaligned address\"."));
    remark_on_fields(layout, "misaligned", is_misaligned, MISALIGNED_ALWAYS,
                     "misaligned for the device in every element of the host's array.");
    remark_on_fields(layout, "misaligned", is_misaligned, MISALIGNED_SOMETIMES,
                     "misaligned for the device in some elements of the host's array.");
    remark_on_fields(layout, "long-double", has_trait, TRAIT_LONG_DOUBLE,
                     "the device has no long double. It misreads the value, and may look for later "
                     "fields at other offsets than those shown. Use double.");
    if (traits & (TRAIT_VTABLE | TRAIT_VIRTUAL_BASE))
        remark(layout, "virtual",
               xstrdup("It has virtual functions or bases. They work only on the side that "
                       "constructed the object, so it must not be copied to a kernel."));
    else
        remark_on_fields(layout, "pointer", has_trait, TRAIT_POINTER | TRAIT_DESCRIPTOR,
                         "a copy takes the address along, not the data. Kernels need it to point "
                         "to device, managed or mapped memory.");
}
