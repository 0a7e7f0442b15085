/* A type as the host lays it out, which DWARF tells, and as the device needs it, which follows
 * from one rule: every value lies at a multiple of its own size. */
#ifndef WHYWAIT_TOOLS_LAYOUT_TYPE_H
#define WHYWAIT_TOOLS_LAYOUT_TYPE_H

#include "tools/layout/catalog.h"

enum side { HOST, DEVICE, SIDES };
enum type_kind { TYPE_VALUE, TYPE_ARRAY, TYPE_STRUCT, TYPE_UNION };

enum trait {
    TRAIT_POINTER = 1 << 0,
    TRAIT_LONG_DOUBLE = 1 << 1,
    TRAIT_DESCRIPTOR = 1 << 2, /* of a Fortran array that lies elsewhere */
    TRAIT_VTABLE = 1 << 3,
    TRAIT_VIRTUAL_BASE = 1 << 4,
    TRAIT_PACKED = 1 << 5,
    TRAIT_MEMBER_POINTER = 1 << 6,
};

struct member {
    const char *name; /* NULL for a base class and for an anonymous struct or union */
    const struct type *type;
    uint64_t offset_bits[SIDES];
    uint64_t width_bits; /* of a bit-field, else 0 */
    uint64_t alignment;  /* from alignas, else 0 */
    uint32_t order;      /* of declaration */
    bool is_base;
};

struct type {
    enum type_kind kind;
    const char *name;
    uint64_t bytes[SIDES], alignment[SIDES];
    uint64_t data_bits;         /* the size less all padding */
    unsigned traits;            /* its own and those of all its parts */
    bool is_vector;             /* a struct such as float4, which is read in one piece */
    const struct type *element; /* of an array */
    uint64_t count;             /* of an array, over all dimensions; 0 if it is open-ended */
    const char *dimensions;     /* of an array, as in [2][3] */
    struct member *members;     /* by offset */
    uint32_t member_count;
};

/* Owns the types that were read, and their names. Set `catalog`; the rest starts as zero. */
struct types {
    const struct catalog *catalog;
    VEC(void *) owned;
    VEC(struct type *) read;
    struct map by_die;
};

const struct type *type_read(struct types *types, Dwarf_Die *die, struct error *err);
void types_free(struct types *types);

/* What a member takes up, which for an empty class is nothing. */
uint64_t member_bits(const struct member *member, enum side side);

/* Completes a struct or union that has its members, their host offsets, its host size, and in
 * alignment[] what was asked for explicitly. */
void type_arrange(struct type *record);
/* Gives a struct that is shaped like the CUDA vector type `name` that type's needs. */
void type_adopt_vector(struct type *record, const char *name);

#endif
