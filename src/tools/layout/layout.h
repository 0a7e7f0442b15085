/* All that `whywait layout` says about one type. The writers only format it. */
#ifndef WHYWAIT_TOOLS_LAYOUT_LAYOUT_H
#define WHYWAIT_TOOLS_LAYOUT_LAYOUT_H

#include <stdio.h>

#include "tools/layout/die.h"
#include "tools/layout/type.h"

enum { WARP_THREADS = 32, SECTOR_BYTES = 32 };

enum row_kind {
    ROW_FIELD, /* a value, a vector, or an array of either */
    ROW_GROUP, /* a struct, union or base class, or an array of them; its rows follow */
    ROW_PADDING,
};

enum misalignment { ALIGNED, MISALIGNED_SOMETIMES, MISALIGNED_ALWAYS };

/* What a warp fetches when each thread reads the field of its own element. */
struct traffic {
    uint64_t sectors;
    double used; /* the share of those bytes */
};

/* Offsets count from the start of the outermost type; within arrays they are the first item's. */
struct row {
    enum row_kind kind;
    unsigned depth;
    char *path;  /* as in cells[].pos.x; NULL for padding and for what has no name */
    char *label; /* its declaration */
    uint64_t offset_bits[SIDES], bits[SIDES];
    /* For fields: */
    const struct type *value;
    uint64_t count; /* how many such values one element has; 0 if it is open-ended */
    bool is_bit_field, in_union;
    enum misalignment misalignment; /* in an array that has the host's layout */
    struct traffic in_structs, in_arrays;
};

struct remark {
    const char *kind; /* a word for scripts */
    char *text;
};

struct layout {
    struct types types;
    const struct type *type;
    const char *name, *file; /* the latter may be NULL */
    unsigned line, pointer_bytes;
    enum language language;
    VEC(struct row) rows;
    uint64_t padding_bytes[SIDES];
    bool differs;     /* whether any offset or size does between the sides */
    enum side stored; /* whose layout a kernel's array of it has */
    VEC(struct remark) remarks;
    char *arrays; /* the declaration of the struct of arrays */
};

/* The result borrows from the catalog. */
struct layout *layout_new(const struct catalog *catalog, const struct entry *entry,
                          struct error *err);
void layout_free(struct layout *layout);

/* The last two steps of layout_new(). */
void layout_add_remarks(struct layout *layout);
char *layout_declare_arrays(const struct layout *layout);

void layout_print(const struct layout *layout, FILE *out);
void layout_write_json(const struct layout *layout, FILE *out);

#endif
