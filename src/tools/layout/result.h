/* All that `whywait layout` says about one type, as data. The writers only format it. */
#ifndef WHYWAIT_TOOLS_LAYOUT_RESULT_H
#define WHYWAIT_TOOLS_LAYOUT_RESULT_H

#include "tools/layout/die.h"
#include "tools/layout/read_type.h"

/* A GPU fetches global memory in sectors, for all threads of a warp at once. */
enum { WARP_THREADS = 32, SECTOR_BYTES = 32 };

enum row_kind {
    ROW_FIELD, /* a value, a vector, or an array of either */
    ROW_GROUP, /* a struct, union or base class, or an array of them; its rows follow */
    ROW_PADDING,
};

/* In how many elements of an array a field is misaligned. */
enum misalignment { ALIGNED, MISALIGNED_SOMETIMES, MISALIGNED_ALWAYS };

/* What a warp fetches when each thread reads the field of its own element. */
struct traffic {
    uint64_t sectors;
    double used; /* the share of those bytes that is the field */
};

/* Offsets count from the start of the outermost type. Within an array, they are the first item's.
 */
struct row {
    enum row_kind kind;
    unsigned depth;
    char *path;  /* as in "cells[].pos.x"; NULL for padding and for what has no name */
    char *label; /* its declaration */
    uint64_t offset_bits[SIDES], bits[SIDES];

    /* Of a field: */
    const struct type *value; /* if the field is an array, the type of one item */
    uint64_t count;           /* of such values in one element; 0 if that is open-ended */
    bool is_bit_field, in_union;
    enum misalignment misalignment; /* for the device, in an array with the host's layout */
    struct traffic in_structs;      /* in an array of structs */
    struct traffic in_arrays;       /* in a struct of arrays */
};

struct remark {
    const char *kind; /* a word for scripts */
    char *text;
};

struct layout {
    struct type_pool pool;
    const struct type *type;

    const char *name;
    const char *file; /* or NULL */
    unsigned line;
    unsigned pointer_bytes;
    enum language language;

    uint64_t padding_bytes[SIDES];
    bool differs;     /* whether the sides disagree on any offset or size */
    enum side stored; /* whose layout a kernel's array of the type has */

    VEC(struct row) rows;
    VEC(struct remark) remarks;
    char *struct_of_arrays; /* its declaration */
};

#endif
