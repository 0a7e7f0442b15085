/* A type with two layouts. The host's is what DWARF says. The device's follows from one rule: every
 * value lies at a multiple of its own size. */
#ifndef WHYWAIT_TOOLS_LAYOUT_TYPE_H
#define WHYWAIT_TOOLS_LAYOUT_TYPE_H

#include <stdbool.h>
#include <stdint.h>

enum side { HOST, DEVICE, SIDES };

/* A value is a number, a pointer, or anything else that has no parts. */
enum type_kind { TYPE_VALUE, TYPE_ARRAY, TYPE_STRUCT, TYPE_UNION };

/* What a type is or contains that deserves a remark. */
enum trait {
    TRAIT_POINTER = 1 << 0,
    TRAIT_LONG_DOUBLE = 1 << 1,
    TRAIT_DESCRIPTOR = 1 << 2, /* of a Fortran array that lies elsewhere */
    TRAIT_VTABLE = 1 << 3,
    TRAIT_VIRTUAL_BASE = 1 << 4,
    TRAIT_PACKED = 1 << 5,
    TRAIT_MEMBER_POINTER = 1 << 6,
};

/* The name that is shown for the pointer to a class's virtual functions. */
#define VTABLE_POINTER "_vptr"

struct member {
    const char *name; /* NULL for a base class and for an anonymous struct or union */
    const struct type *type;
    uint64_t offset_bits[SIDES];
    uint64_t width_bits; /* of a bit-field, else 0 */
    uint64_t alignment;  /* from alignas, else 0 */
    bool is_base;
};

struct type {
    enum type_kind kind;
    const char *name;
    uint64_t bytes[SIDES];
    uint64_t alignment[SIDES]; /* a power of two */
    uint64_t data_bits;        /* the size without any padding */
    unsigned traits;           /* its own and those of all its parts */

    /* Of an array: */
    const struct type *element;
    uint64_t count;         /* over all dimensions; 0 if it is open-ended */
    const char *dimensions; /* as in "[2][3]" */

    /* Of a struct or union: */
    struct member *members; /* by offset */
    uint32_t member_count;
    bool is_vector; /* such as float4, which is read in one piece */
};

/* The room that a member takes up. An empty class takes none, although its size is 1. */
static inline uint64_t member_bits(const struct member *member, enum side side)
{
    if (member->width_bits)
        return member->width_bits;
    if (!member->type->data_bits)
        return 0;
    return 8 * member->type->bytes[side];
}

static inline uint64_t member_end_bits(const struct member *member, enum side side)
{
    return member->offset_bits[side] + member_bits(member, side);
}

static inline bool is_power_of_two(uint64_t n)
{
    return n && !(n & (n - 1));
}

/* The largest power of two that divides `n`, as 4 does for 12. It is 0 for 0. */
static inline uint64_t lowest_bit(uint64_t n)
{
    return n & -n;
}

#endif
