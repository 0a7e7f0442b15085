/* One function for each kind of remark. The kinds are part of the JSON, and docs/layout.md lists
 * them. */
#include "tools/layout/remarks.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"

/* A remark names so many fields and counts the rest, so that it stays a few lines long. */
enum { MAX_NAMED_FIELDS = 6 };

/* Takes over the allocated text. */
static void add_remark(struct layout *layout, const char *kind, char *text)
{
    VEC_PUSH(&layout->remarks, (struct remark){.kind = kind, .text = text});
}

typedef bool field_test(const struct row *field);

/* Allocated, as in "x, y and 3 more". NULL if no field passes the test. */
static char *list_fields(const struct layout *layout, field_test *test)
{
    char *list = NULL;
    unsigned count = 0;

    for (uint32_t i = 0; i < layout->rows.count; i++) {
        const struct row *row = &layout->rows.at[i];
        if (row->kind != ROW_FIELD || !test(row))
            continue;

        count++;
        if (count == 1)
            list = xstrdup(row->path);
        else if (count <= MAX_NAMED_FIELDS)
            append(&list, ", %s", row->path);
    }

    if (count > MAX_NAMED_FIELDS)
        append(&list, " and %u more", count - MAX_NAMED_FIELDS);
    return list;
}

static void remark_on_fields(struct layout *layout, const char *kind, field_test *test,
                             const char *text)
{
    char *fields = list_fields(layout, test);

    if (fields)
        add_remark(layout, kind, xasprintf("%s: %s", fields, text));
    free(fields);
}

/* NULL if each field has the same offset on both sides. */
static const struct row *first_moved_field(const struct layout *layout)
{
    for (uint32_t i = 0; i < layout->rows.count; i++) {
        const struct row *row = &layout->rows.at[i];
        if (row->kind == ROW_FIELD && row->offset_bits[HOST] != row->offset_bits[DEVICE])
            return row;
    }
    return NULL;
}

/* The sides can differ for three reasons: packing, 32-bit x86, or a home-made vector type. */
static const char *advice_on_difference(const struct layout *layout)
{
    if (layout->type->traits & TRAIT_PACKED)
        return "Drop the packing, and order the fields from wide to narrow.";
    if (layout->pointer_bytes == 4)
        return "Give 8-byte and vector fields their alignment with alignas, or compile the host's "
               "code with -malign-double.";
    return "Take vector types from CUDA's vector_types.h, or align them as it does.";
}

static void remark_on_difference(struct layout *layout)
{
    if (!layout->differs)
        return;

    const struct type *type = layout->type;
    char *text = NULL;
    if (type->bytes[HOST] != type->bytes[DEVICE])
        append(&text, "It has %" PRIu64 " bytes on the host and %" PRIu64 " on the device. ",
               type->bytes[HOST], type->bytes[DEVICE]);

    const struct row *moved = first_moved_field(layout);
    const char *misread = "all but the first of an array";
    if (moved) {
        append(&text, "The first field that moves is %s. ", moved->path);
        misread = "even a single one";
    }

    const char *declared = "with the device's alignments";
    if (type->traits & TRAIT_PACKED)
        declared = "without the packing";

    append(&text, "Device code that declares it %s reads %s wrongly. %s", declared, misread,
           advice_on_difference(layout));
    add_remark(layout, "differs", text);
}

static void remark_on_packing(struct layout *layout)
{
    static const char text[] =
        "It is packed, or a part of it is. Where nvcc sees the same packing it keeps the host's "
        "layout and reads fields in narrow pieces, which is slow; through a plain pointer, a "
        "misaligned field faults with \"misaligned address\".";

    if (layout->type->traits & TRAIT_PACKED)
        add_remark(layout, "packed", xstrdup(text));
}

static bool is_always_misaligned(const struct row *field)
{
    return field->misalignment == MISALIGNED_ALWAYS;
}

static bool is_sometimes_misaligned(const struct row *field)
{
    return field->misalignment == MISALIGNED_SOMETIMES;
}

static void remark_on_misalignment(struct layout *layout)
{
    remark_on_fields(layout, "misaligned", is_always_misaligned,
                     "misaligned for the device in every element of the host's array.");
    remark_on_fields(layout, "misaligned", is_sometimes_misaligned,
                     "misaligned for the device in some elements of the host's array.");
}

static bool is_long_double(const struct row *field)
{
    return field->value->traits & TRAIT_LONG_DOUBLE;
}

static void remark_on_long_double(struct layout *layout)
{
    remark_on_fields(layout, "long-double", is_long_double,
                     "the device has no long double. It misreads the value, and may look for later "
                     "fields at other offsets than those shown. Use double.");
}

static bool is_address(const struct row *field)
{
    return field->value->traits & (TRAIT_POINTER | TRAIT_DESCRIPTOR);
}

/* An object with virtual parts must not be copied at all, so its pointers are not worth a word. */
static void remark_on_addresses(struct layout *layout)
{
    if (layout->type->traits & (TRAIT_VTABLE | TRAIT_VIRTUAL_BASE))
        add_remark(layout, "virtual",
                   xstrdup("It has virtual functions or bases. They work only on the side that "
                           "constructed the object, so it must not be copied to a kernel."));
    else
        remark_on_fields(layout, "pointer", is_address,
                         "a copy takes the address along, not the data. Kernels need it to point "
                         "to device, managed or mapped memory.");
}

void layout_add_remarks(struct layout *layout)
{
    remark_on_difference(layout);
    remark_on_packing(layout);
    remark_on_misalignment(layout);
    remark_on_long_double(layout);
    remark_on_addresses(layout);
}
