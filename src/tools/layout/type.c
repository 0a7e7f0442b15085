/* Reads a type and all that it contains from DWARF. Each entry is read once; pointers are not
 * followed. Sizes are bounded, so that arithmetic in bits cannot overflow. */
#include "tools/layout/type.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "tools/layout/die.h"

#define MAX_BYTES (UINT64_C(1) << 40)
enum { DEEPEST_TYPE = 200, MAX_ALIGNMENT = 1 << 28 };

struct reading {
    struct types *types;
    struct error *err;
    int depth;
};

static const struct type *read_type(struct reading *r, Dwarf_Die *die);

static void *own(struct reading *r, void *memory)
{
    VEC_PUSH(&r->types->owned, memory);
    return memory;
}

static bool damaged(struct reading *r, Dwarf_Die *die, const char *problem)
{
    const char *name = dwarf_diename(die);
    return fail(r->err, "%s: %s (DWARF entry 0x%" PRIx64 ") %s", r->types->catalog->path,
                name ? name : "a type", (uint64_t)dwarf_dieoffset(die), problem);
}

static const struct type *read_type_of(struct reading *r, Dwarf_Die *die)
{
    Dwarf_Die target;
    if (die_follow(die, DW_AT_type, &target))
        return read_type(r, &target);
    damaged(r, die, "has no type");
    return NULL;
}

static uint64_t explicit_alignment(Dwarf_Die *die)
{
    uint64_t alignment = die_number(die, DW_AT_alignment, 0);
    return alignment <= MAX_ALIGNMENT && !(alignment & (alignment - 1)) ? alignment : 0;
}

/* `unit` is the size of what the hardware loads: half of a complex number, say. */
static void make_value(struct reading *r, Dwarf_Die *die, struct type *type, uint64_t bytes,
                       uint64_t unit)
{
    uint64_t alignment = unit ? (uint64_t)min64((int64_t)(unit & -unit & INT64_MAX), 64) : 1;
    type->bytes[HOST] = type->bytes[DEVICE] = bytes;
    type->alignment[HOST] = type->alignment[DEVICE] = alignment ? alignment : 1;
    type->data_bits = 8 * bytes;
    if (alignment == 8 && r->types->catalog->machine == EM_386 &&
        !dwarf_hasattr(die, DW_AT_GNU_vector) && !die_compiled_with(die, "-malign-double"))
        type->alignment[HOST] = 4;
}

static void read_number(struct reading *r, Dwarf_Die *die, struct type *type)
{
    uint64_t encoding = die_number(die, DW_AT_encoding, 0);
    uint64_t bytes = die_number(die, DW_AT_byte_size, 0);
    uint64_t unit = encoding == DW_ATE_complex_float ? bytes / 2 : bytes;
    make_value(r, die, type, bytes, unit);
    if ((encoding == DW_ATE_float || encoding == DW_ATE_complex_float) && unit > 8 &&
        !contains_any(type->name, LIST("float128", "Float128")))
        type->traits = TRAIT_LONG_DOUBLE;
}

static void read_pointer(struct reading *r, Dwarf_Die *die, struct type *type)
{
    Dwarf_Die target;
    unsigned word = die_pointer_bytes(die);
    bool to_member = dwarf_tag(die) == DW_TAG_ptr_to_member_type;
    bool to_method = to_member && die_follow(die, DW_AT_type, &target) &&
                     dwarf_tag(&target) == DW_TAG_subroutine_type;
    make_value(r, die, type, to_method ? 2 * word : word, word);
    type->traits = to_member ? TRAIT_MEMBER_POINTER : TRAIT_POINTER;
}

static bool read_alias(struct reading *r, Dwarf_Die *die, struct type *type)
{
    const char *name = type->name;
    const struct type *target = read_type_of(r, die);
    if (!target)
        return false;
    *type = *target;
    /* A class's own typedef may be private, and says less than the plain type. */
    bool scoped_value = type->kind == TYPE_VALUE && strstr(name, "::");
    if (dwarf_tag(die) == DW_TAG_typedef && type->kind != TYPE_ARRAY && !scoped_value)
        type->name = name;
    type_adopt_vector(type, dwarf_diename(die));
    uint64_t alignment = explicit_alignment(die);
    if (dwarf_tag(die) == DW_TAG_atomic_type && type->kind == TYPE_VALUE)
        alignment = type->alignment[DEVICE];
    if (alignment) {
        type->alignment[HOST] = alignment;
        if (alignment < target->alignment[HOST])
            type->traits |= TRAIT_PACKED;
        if (alignment > type->alignment[DEVICE])
            type->alignment[DEVICE] = alignment;
    }
    return true;
}

static uint64_t extent(Dwarf_Die *range, bool fortran)
{
    if (!dwarf_hasattr(range, DW_AT_upper_bound))
        return die_number(range, DW_AT_count, 0);
    uint64_t lower = die_number(range, DW_AT_lower_bound, fortran);
    uint64_t count = die_number(range, DW_AT_upper_bound, lower - 1) + 1 - lower;
    return count == UINT64_C(1) << 32 ? 0 : count; /* an upper bound of -1 on a 32-bit host */
}

static bool read_dimensions(struct reading *r, Dwarf_Die *die, struct type *type)
{
    bool fortran = die_language(die) == LANGUAGE_FORTRAN, fits = true;
    char *text = xstrdup("");
    Dwarf_Die range;
    type->count = 1;
    for (bool more = die_child(die, &range); more; more = die_next(&range)) {
        uint64_t count = extent(&range, fortran);
        fits &= !__builtin_mul_overflow(type->count, count, &type->count);
        if (fortran)
            append(&text, "%s%" PRIu64, *text ? "," : "(", count);
        else
            append(&text, "[%.0" PRIu64 "]", count);
    }
    append(&text, "%s", fortran ? ")" : "");
    type->dimensions = own(r, text);
    uint64_t each = type->element->bytes[DEVICE] ? type->element->bytes[DEVICE] : 1;
    return (fits && type->count <= MAX_BYTES / each) || damaged(r, die, "is too large");
}

static bool read_array(struct reading *r, Dwarf_Die *die, struct type *type)
{
    const struct type *element = type->element = read_type_of(r, die);
    if (!element)
        return false;
    if (dwarf_hasattr(die, DW_AT_data_location)) { /* size_descriptors() corrects the size */
        make_value(r, die, type, die_pointer_bytes(die), die_pointer_bytes(die));
        type->name = own(r, xasprintf("descriptor of %s", element->name));
        type->traits = TRAIT_DESCRIPTOR;
        return true;
    }
    if (!read_dimensions(r, die, type))
        return false;
    uint64_t bytes = type->count * element->bytes[HOST];
    if (dwarf_hasattr(die, DW_AT_GNU_vector)) {
        bytes = die_number(die, DW_AT_byte_size, bytes);
        make_value(r, die, type, bytes, bytes);
        type->name =
            own(r, xasprintf("%s __attribute__((vector_size(%" PRIu64 ")))", element->name, bytes));
        return true;
    }
    type->kind = TYPE_ARRAY;
    type->name = element->name;
    type->traits = element->traits;
    type->data_bits = type->count * element->data_bits;
    for (enum side side = 0; side < SIDES; side++) {
        type->bytes[side] = type->count * element->bytes[side];
        type->alignment[side] = element->alignment[side];
    }
    return true;
}

static bool read_offset(struct reading *r, Dwarf_Die *die, struct member *member)
{
    Dwarf_Attribute location;
    Dwarf_Op *ops;
    size_t count;
    uint64_t bytes = die_number(die, DW_AT_data_member_location, UINT64_MAX);
    if (!dwarf_attr(die, DW_AT_data_member_location, &location))
        bytes = 0;
    else if (bytes == UINT64_MAX && dwarf_getlocation(&location, &ops, &count) == 0 && count == 1 &&
             ops->atom == DW_OP_plus_uconst)
        bytes = ops->number;
    uint64_t bits = die_number(die, DW_AT_data_bit_offset, 8 * bytes);
    member->width_bits = die_number(die, DW_AT_bit_size, 0);
    if (dwarf_hasattr(die, DW_AT_bit_offset)) /* the old form counts from the top of a unit */
        bits += 8 * die_number(die, DW_AT_byte_size, member->type->bytes[HOST]) -
                die_number(die, DW_AT_bit_offset, 0) - member->width_bits;
    member->offset_bits[HOST] = bits;
    return (bytes <= MAX_BYTES && bits <= 8 * MAX_BYTES && member->width_bits <= MAX_BYTES) ||
           damaged(r, die, "has no fixed offset");
}

static bool read_member(struct reading *r, Dwarf_Die *die, struct type *record)
{
    struct member member = {.name = dwarf_diename(die),
                            .type = read_type_of(r, die),
                            .alignment = explicit_alignment(die),
                            .order = record->member_count,
                            .is_base = dwarf_tag(die) == DW_TAG_inheritance};
    if (!member.type)
        return false;
    if (die_number(die, DW_AT_virtuality, 0)) { /* its place is known only at run time */
        record->traits |= TRAIT_VIRTUAL_BASE | member.type->traits;
        for (enum side side = 0; side < SIDES; side++)
            if (record->alignment[side] < member.type->alignment[side])
                record->alignment[side] = member.type->alignment[side];
        return true;
    }
    if (member.name && starts_with(member.name, "_vptr") && dwarf_hasattr(die, DW_AT_artificial)) {
        member.name = "_vptr";
        record->traits |= TRAIT_VTABLE;
    }
    bool good = read_offset(r, die, &member);
    record->members[record->member_count++] = member;
    return good;
}

static bool takes_room(Dwarf_Die *die)
{
    int tag = dwarf_tag(die);
    bool is_static = dwarf_hasattr(die, DW_AT_declaration) || dwarf_hasattr(die, DW_AT_external);
    return tag == DW_TAG_inheritance || (tag == DW_TAG_member && !is_static);
}

static int by_offset(const void *a, const void *b)
{
    const struct member *x = a, *y = b;
    int order = compare64((int64_t)x->offset_bits[HOST], (int64_t)y->offset_bits[HOST]);
    return order ? order : compare64(x->order, y->order);
}

/* DWARF gives no size for a Fortran array descriptor: it reaches to whatever comes next. */
static void size_descriptors(struct reading *r, struct type *record)
{
    uint64_t end = record->bytes[HOST];
    for (uint32_t i = record->member_count; i--;) {
        struct member *member = &record->members[i];
        uint64_t start = member->offset_bits[HOST] / 8;
        if (member->type->kind == TYPE_VALUE && member->type->traits & TRAIT_DESCRIPTOR &&
            start < end) {
            struct type *sized = own(r, xmalloc(sizeof *sized));
            *sized = *member->type;
            sized->bytes[HOST] = sized->bytes[DEVICE] = end - start;
            sized->data_bits = 8 * (end - start);
            member->type = sized;
        }
        end = start;
    }
}

static bool read_record(struct reading *r, Dwarf_Die *declared, struct type *type)
{
    Dwarf_Die die = *declared, child;
    if (!catalog_define(r->types->catalog, &die))
        return fail(r->err,
                    "%s declares %s but does not define it: name a file that does, or "
                    "compile with -fstandalone-debug (clang) or -femit-class-debug-always (gcc)",
                    r->types->catalog->path, type->name);
    type->kind = dwarf_tag(&die) == DW_TAG_union_type ? TYPE_UNION : TYPE_STRUCT;
    type->bytes[HOST] = die_number(&die, DW_AT_byte_size, UINT64_MAX);
    if (type->bytes[HOST] > MAX_BYTES)
        return damaged(r, &die, "has no fixed size");
    type->alignment[HOST] = type->alignment[DEVICE] = max64((int64_t)explicit_alignment(&die), 1);

    size_t room = 1;
    for (bool more = die_child(&die, &child); more; more = die_next(&child))
        room += takes_room(&child);
    type->members = own(r, xcalloc(room, sizeof *type->members));
    for (bool more = die_child(&die, &child); more; more = die_next(&child))
        if (takes_room(&child) && !read_member(r, &child, type))
            return false;
    sort(type->members, type->member_count, sizeof *type->members, by_offset);
    size_descriptors(r, type);
    type_arrange(type);
    type_adopt_vector(type, dwarf_diename(&die));
    return true;
}

static bool read_by_tag(struct reading *r, Dwarf_Die *die, struct type *type)
{
    if (die_is_record(die))
        return read_record(r, die, type);
    if (die_is_alias(die))
        return read_alias(r, die, type);
    switch (dwarf_tag(die)) {
    case DW_TAG_array_type:
        return read_array(r, die, type);
    case DW_TAG_base_type:
    case DW_TAG_enumeration_type:
        read_number(r, die, type);
        return true;
    case DW_TAG_string_type:
        make_value(r, die, type, die_number(die, DW_AT_byte_size, 0), 1);
        return true;
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
    case DW_TAG_ptr_to_member_type:
    case DW_TAG_unspecified_type: /* nullptr_t */
        read_pointer(r, die, type);
        return true;
    default:
        return damaged(r, die, "is a kind of type that has no layout");
    }
}

static const struct type *read_type(struct reading *r, Dwarf_Die *die)
{
    struct types *types = r->types;
    uint32_t known = map_get(&types->by_die, (uintptr_t)die->addr);
    if (known != NONE)
        return types->read.at[known];
    struct type *type = own(r, xcalloc(1, sizeof *type));
    type->name = own(r, die_spelling(die));
    bool good = ++r->depth <= DEEPEST_TYPE ? read_by_tag(r, die, type)
                                           : damaged(r, die, "is nested too deeply");
    r->depth--;
    if (good && (type->bytes[HOST] > MAX_BYTES || type->bytes[DEVICE] > MAX_BYTES))
        good = damaged(r, die, "is too large");
    if (!good)
        return NULL;
    map_set(&types->by_die, (uintptr_t)die->addr, VEC_PUSH(&types->read, type));
    return type;
}

const struct type *type_read(struct types *types, Dwarf_Die *die, struct error *err)
{
    return read_type(&(struct reading){types, err, 0}, die);
}

void types_free(struct types *types)
{
    for (uint32_t i = 0; i < types->owned.count; i++)
        free(types->owned.at[i]);
    free(types->owned.at);
    free(types->read.at);
    map_free(&types->by_die);
}
