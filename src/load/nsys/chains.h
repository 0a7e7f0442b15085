/* Makes stacks of an export's call chains. */
#ifndef WHYWAIT_LOAD_NSYS_CHAINS_H
#define WHYWAIT_LOAD_NSYS_CHAINS_H

#include "load/nsys/reader.h"

/* One table of chains. Those of CUDA calls, OS runtime calls and samples have the same columns. */
struct chains {
    struct nsys_reader *reader;
    sqlite3_stmt *lookup; /* NULL if the export lacks the table */
    struct map stacks, functions;
};

struct chains chains_open(struct nsys_reader *reader, const char *table);
void chains_close(struct chains *chains);

/* The stack for a column that has the id of a chain, or 0. */
uint32_t chains_stack(struct chains *chains, sqlite3_stmt *row, int column);

#endif
