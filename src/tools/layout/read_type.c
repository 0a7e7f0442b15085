/* A recursive descent over a type's entries. Each entry is read once, and pointers are not
 * followed. Sizes are bounded, so that arithmetic in bits cannot overflow. */
#include "tools/layout/read_type.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "tools/layout/arrange.h"
#include "tools/layout/type_name.h"
#include "tools/layout/values.h"

/* A terabyte is more than any real type has, and leaves 64 bits room for sums of bits. */
#define MAX_TYPE_BYTES (UINT64_C(1) << 40)

enum {
    /* Deeper than real templates nest. It ends the descent if damaged DWARF has a circle. */
    MAX_TYPE_DEPTH = 200,

    /* The largest that GCC accepts for ELF. More can only come from damaged DWARF. */
    MAX_ALIGNMENT = 1 << 28,
};

struct reader {
    struct type_pool *pool;
    int machine;
    int depth;
    struct error *err;
};

static const struct type *read_type(struct reader *r, Dwarf_Die *die);

/* Hands an allocation over to the pool, and returns it. */
static void *owned(struct reader *r, void *memory)
{
    VEC_PUSH(&r->pool->allocations, memory);
    return memory;
}

/* Sets the error, and returns false. */
static bool reject(struct reader *r, Dwarf_Die *die, const char *problem)
{
    const char *name = dwarf_diename(die);
    if (!name)
        name = "a type";

    return fail(r->err, "%s: %s (DWARF entry 0x%" PRIx64 ") %s", r->pool->catalog->path, name,
                (uint64_t)dwarf_dieoffset(die), problem);
}

/* The type of a member, the element of an array, or what an alias stands for. */
static const struct type *read_type_of(struct reader *r, Dwarf_Die *die)
{
    Dwarf_Die target;

    if (!die_follow(die, DW_AT_type, &target)) {
        reject(r, die, "has no type");
        return NULL;
    }
    return read_type(r, &target);
}

/* What alignas asked for, or 0. */
static uint64_t explicit_alignment(Dwarf_Die *die)
{
    uint64_t alignment = die_number(die, DW_AT_alignment, 0);

    if (alignment > MAX_ALIGNMENT || !is_power_of_two(alignment))
        return 0;
    return alignment;
}

/* Typedefs and qualifiers. */

static bool keeps_own_name(Dwarf_Die *alias, const char *name, const struct type *target)
{
    /* An array is shown as its element's name and its dimensions. */
    if (dwarf_tag(alias) != DW_TAG_typedef || target->kind == TYPE_ARRAY)
        return false;

    /* A class's typedef such as Vec::value_type may be private, and says less than "float". */
    bool is_scoped_value = target->kind == TYPE_VALUE && strstr(name, "::");
    return !is_scoped_value;
}

/* An alias may raise or lower the host's alignment. The device's cannot be lowered. */
static void apply_alias_alignment(Dwarf_Die *alias, struct type *type)
{
    uint64_t alignment = explicit_alignment(alias);

    /* An _Atomic value is aligned to its size even on 32-bit x86. */
    if (dwarf_tag(alias) == DW_TAG_atomic_type && type->kind == TYPE_VALUE)
        alignment = type->alignment[DEVICE];
    if (!alignment)
        return;

    if (alignment < type->alignment[HOST])
        type->traits |= TRAIT_PACKED;
    type->alignment[HOST] = alignment;
    type->alignment[DEVICE] = max_unsigned(type->alignment[DEVICE], alignment);
}

static bool read_alias(struct reader *r, Dwarf_Die *die, struct type *type)
{
    const struct type *target = read_type_of(r, die);
    if (!target)
        return false;

    const char *name = type->name;
    *type = *target;
    if (keeps_own_name(die, name, target))
        type->name = name;

    recognise_vector(type, dwarf_diename(die));
    apply_alias_alignment(die, type);
    return true;
}

/* Arrays. */

/* The number of items along one dimension, or 0 if it is open-ended. */
static uint64_t extent_of(Dwarf_Die *dimension, enum language language)
{
    if (!dwarf_hasattr(dimension, DW_AT_upper_bound))
        return die_number(dimension, DW_AT_count, 0);

    uint64_t default_lower = language == LANGUAGE_FORTRAN ? 1 : 0;
    uint64_t lower = die_number(dimension, DW_AT_lower_bound, default_lower);
    uint64_t upper = die_number(dimension, DW_AT_upper_bound, lower - 1);
    uint64_t extent = upper + 1 - lower;

    /* On a 32-bit host, the upper bound of -1 of an empty array reads as 2^32 - 1. */
    if (extent == UINT64_C(1) << 32)
        return 0;
    return extent;
}

/* Builds "[2][3]" or "(2,3", whose bracket the caller closes. */
static void append_dimension(char **text, uint64_t extent, enum language language)
{
    if (language != LANGUAGE_FORTRAN && !extent)
        append(text, "[]");
    else if (language != LANGUAGE_FORTRAN)
        append(text, "[%" PRIu64 "]", extent);
    else if (!**text)
        append(text, "(%" PRIu64, extent);
    else
        append(text, ",%" PRIu64, extent);
}

static bool read_dimensions(struct reader *r, Dwarf_Die *die, struct type *array)
{
    enum language language = die_language(die);
    char *text = xstrdup("");
    bool overflows = false;
    Dwarf_Die dimension;

    array->count = 1;
    for (bool more = die_child(die, &dimension); more; more = die_next(&dimension)) {
        uint64_t extent = extent_of(&dimension, language);

        append_dimension(&text, extent, language);
        if (__builtin_mul_overflow(array->count, extent, &array->count))
            overflows = true;
    }

    if (language == LANGUAGE_FORTRAN)
        append(&text, ")");
    array->dimensions = owned(r, text);

    uint64_t element_bytes = max_unsigned(array->element->bytes[DEVICE], 1);
    if (overflows || array->count > MAX_TYPE_BYTES / element_bytes)
        return reject(r, die, "is too large");
    return true;
}

/* An allocatable or pointer array of Fortran is stored as a descriptor of data that lies elsewhere.
 * It gets a pointer's size here, which size_descriptors() corrects. */
static void describe_descriptor(struct reader *r, Dwarf_Die *die, struct type *type)
{
    unsigned word_bytes = die_pointer_bytes(die);

    describe_value(type, die, r->machine, word_bytes, word_bytes);
    type->name = owned(r, xasprintf("descriptor of %s", type->element->name));
    type->traits = TRAIT_DESCRIPTOR;
}

/* DWARF has a vector such as __m128 as an array, but it is loaded as one value. */
static void describe_gnu_vector(struct reader *r, Dwarf_Die *die, struct type *type)
{
    const struct type *element = type->element;
    uint64_t bytes = die_number(die, DW_AT_byte_size, type->count * element->bytes[HOST]);

    describe_value(type, die, r->machine, bytes, bytes);
    type->name =
        owned(r, xasprintf("%s __attribute__((vector_size(%" PRIu64 ")))", element->name, bytes));
}

static void describe_array(struct type *array)
{
    const struct type *element = array->element;

    array->kind = TYPE_ARRAY;
    array->name = element->name;
    array->traits = element->traits;
    array->data_bits = array->count * element->data_bits;

    for (enum side side = 0; side < SIDES; side++) {
        array->bytes[side] = array->count * element->bytes[side];
        array->alignment[side] = element->alignment[side];
    }
}

static bool read_array(struct reader *r, Dwarf_Die *die, struct type *type)
{
    type->element = read_type_of(r, die);
    if (!type->element)
        return false;

    if (dwarf_hasattr(die, DW_AT_data_location)) {
        describe_descriptor(r, die, type);
        return true;
    }

    if (!read_dimensions(r, die, type))
        return false;

    if (dwarf_hasattr(die, DW_AT_GNU_vector))
        describe_gnu_vector(r, die, type);
    else
        describe_array(type);
    return true;
}

/* Structs, classes and unions. */

/* UINT64_MAX if the offset is known only at run time. */
static uint64_t offset_bytes_of(Dwarf_Die *member)
{
    /* A union's members have none, and neither have the bit-fields of DWARF 5. */
    Dwarf_Attribute location;
    if (!dwarf_attr(member, DW_AT_data_member_location, &location))
        return 0;

    Dwarf_Word bytes;
    if (dwarf_formudata(&location, &bytes) == 0)
        return bytes;

    /* DWARF 2 has an expression that adds the offset to the address of the record. */
    Dwarf_Op *ops;
    size_t count;
    if (dwarf_getlocation(&location, &ops, &count) != 0 || count != 1)
        return UINT64_MAX;
    if (ops[0].atom != DW_OP_plus_uconst)
        return UINT64_MAX;
    return ops[0].number;
}

static bool read_offset(struct reader *r, Dwarf_Die *die, struct member *member)
{
    uint64_t bytes = offset_bytes_of(die);
    uint64_t bits = die_number(die, DW_AT_data_bit_offset, 8 * bytes);

    /* The older form of a bit-field counts from the most significant bit of a storage unit. */
    if (dwarf_hasattr(die, DW_AT_bit_offset)) {
        uint64_t unit_bits = 8 * die_number(die, DW_AT_byte_size, member->type->bytes[HOST]);
        bits += unit_bits - die_number(die, DW_AT_bit_offset, 0) - member->width_bits;
    }

    if (bytes > MAX_TYPE_BYTES || bits > 8 * MAX_TYPE_BYTES || member->width_bits > MAX_TYPE_BYTES)
        return reject(r, die, "has no fixed offset");

    member->offset_bits[HOST] = bits;
    return true;
}

/* Its place is known only at run time, so it becomes no member. */
static void add_virtual_base(struct type *record, const struct type *base)
{
    record->traits |= TRAIT_VIRTUAL_BASE | base->traits;

    for (enum side side = 0; side < SIDES; side++)
        record->alignment[side] = max_unsigned(record->alignment[side], base->alignment[side]);
}

/* GCC calls it "_vptr.Shape", and clang "_vptr$Shape". */
static bool is_vtable_pointer(Dwarf_Die *member)
{
    const char *name = dwarf_diename(member);
    return name && starts_with(name, VTABLE_POINTER) && dwarf_hasattr(member, DW_AT_artificial);
}

static bool read_member(struct reader *r, Dwarf_Die *die, struct type *record)
{
    struct member member = {
        .name = dwarf_diename(die),
        .type = read_type_of(r, die),
        .width_bits = die_number(die, DW_AT_bit_size, 0),
        .alignment = explicit_alignment(die),
        .is_base = dwarf_tag(die) == DW_TAG_inheritance,
    };
    if (!member.type)
        return false;

    if (die_number(die, DW_AT_virtuality, 0)) {
        add_virtual_base(record, member.type);
        return true;
    }

    if (is_vtable_pointer(die)) {
        member.name = VTABLE_POINTER;
        record->traits |= TRAIT_VTABLE;
    }

    if (!read_offset(r, die, &member))
        return false;
    record->members[record->member_count++] = member;
    return true;
}

/* Whether a record's child is stored in each object, unlike a method or a static member. */
static bool is_stored(Dwarf_Die *child)
{
    if (dwarf_tag(child) == DW_TAG_inheritance)
        return true;
    if (dwarf_tag(child) != DW_TAG_member)
        return false;
    return !dwarf_hasattr(child, DW_AT_declaration) && !dwarf_hasattr(child, DW_AT_external);
}

static int compare_offsets(const void *left, const void *right)
{
    const struct member *a = left, *b = right;
    return compare_unsigned(a->offset_bits[HOST], b->offset_bits[HOST]);
}

static bool read_members(struct reader *r, Dwarf_Die *die, struct type *record)
{
    Dwarf_Die child;
    size_t count = 0;

    for (bool more = die_child(die, &child); more; more = die_next(&child))
        if (is_stored(&child))
            count++;
    record->members = owned(r, xcalloc(count, sizeof *record->members));

    for (bool more = die_child(die, &child); more; more = die_next(&child))
        if (is_stored(&child) && !read_member(r, &child, record))
            return false;

    /* Members at the same offset stay in the order of their declaration. */
    sort(record->members, record->member_count, sizeof *record->members, compare_offsets);
    return true;
}

/* DWARF gives no size for a Fortran array descriptor. It reaches up to whatever comes next. */
static void size_descriptors(struct reader *r, struct type *record)
{
    uint64_t end = record->bytes[HOST];

    for (uint32_t i = record->member_count; i-- > 0;) {
        struct member *member = &record->members[i];
        uint64_t start = member->offset_bits[HOST] / 8;
        bool is_descriptor =
            member->type->kind == TYPE_VALUE && member->type->traits & TRAIT_DESCRIPTOR;

        /* Other members may share the type, so this one gets a copy. */
        if (is_descriptor && start < end) {
            struct type *sized = owned(r, xmalloc(sizeof *sized));

            *sized = *member->type;
            sized->bytes[HOST] = end - start;
            sized->bytes[DEVICE] = end - start;
            sized->data_bits = 8 * (end - start);
            member->type = sized;
        }
        end = start;
    }
}

static bool read_record(struct reader *r, Dwarf_Die *declared, struct type *record)
{
    Dwarf_Die die = *declared;
    if (!catalog_define(r->pool->catalog, &die))
        return fail(r->err,
                    "%s declares %s but does not define it: name a file that does, or "
                    "compile with -fstandalone-debug (clang) or -femit-class-debug-always (gcc)",
                    r->pool->catalog->path, record->name);

    record->kind = dwarf_tag(&die) == DW_TAG_union_type ? TYPE_UNION : TYPE_STRUCT;
    record->bytes[HOST] = die_number(&die, DW_AT_byte_size, UINT64_MAX);
    if (record->bytes[HOST] > MAX_TYPE_BYTES)
        return reject(r, &die, "has no fixed size");

    for (enum side side = 0; side < SIDES; side++)
        record->alignment[side] = max_unsigned(explicit_alignment(&die), 1);

    if (!read_members(r, &die, record))
        return false;

    size_descriptors(r, record);
    arrange_record(record);
    recognise_vector(record, dwarf_diename(&die));
    return true;
}

/* Any type. */

static bool read_by_tag(struct reader *r, Dwarf_Die *die, struct type *type)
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
        describe_number(type, die, r->machine);
        return true;
    case DW_TAG_string_type:
        describe_value(type, die, r->machine, die_number(die, DW_AT_byte_size, 0), 1);
        return true;
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
    case DW_TAG_ptr_to_member_type:
    case DW_TAG_unspecified_type: /* nullptr_t */
        describe_pointer(type, die, r->machine);
        return true;
    default:
        return reject(r, die, "is a kind of type that has no layout");
    }
}

static bool read_within_limits(struct reader *r, Dwarf_Die *die, struct type *type)
{
    if (r->depth == MAX_TYPE_DEPTH)
        return reject(r, die, "is nested too deeply");

    r->depth++;
    bool was_read = read_by_tag(r, die, type);
    r->depth--;
    if (!was_read)
        return false;

    if (type->bytes[HOST] > MAX_TYPE_BYTES || type->bytes[DEVICE] > MAX_TYPE_BYTES)
        return reject(r, die, "is too large");
    return true;
}

static const struct type *read_type(struct reader *r, Dwarf_Die *die)
{
    struct type_pool *pool = r->pool;
    uint64_t key = (uintptr_t)die->addr;

    uint32_t known = map_get(&pool->type_of_die, key);
    if (known != NONE)
        return pool->types.at[known];

    struct type *type = owned(r, xcalloc(1, sizeof *type));
    type->name = owned(r, type_name(die));
    if (!read_within_limits(r, die, type))
        return NULL;

    map_set(&pool->type_of_die, key, VEC_PUSH(&pool->types, type));
    return type;
}

const struct type *type_pool_read(struct type_pool *pool, Dwarf_Die *die, struct error *err)
{
    struct reader r = {.pool = pool, .machine = pool->catalog->machine, .err = err};
    return read_type(&r, die);
}

void type_pool_free(struct type_pool *pool)
{
    for (uint32_t i = 0; i < pool->allocations.count; i++)
        free(pool->allocations.at[i]);

    free(pool->allocations.at);
    free(pool->types.at);
    map_free(&pool->type_of_die);
}
