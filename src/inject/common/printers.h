/* The one rule for "does this kernel print": it does if it reaches, in the cubin's call graph, a
 * function of the driver's that prints. The two libraries ask with different certainty, because a
 * wrong answer costs them different things. */
#ifndef WHYWAIT_INJECT_COMMON_PRINTERS_H
#define WHYWAIT_INJECT_COMMON_PRINTERS_H

#include "inject/common/cubin.h"

enum print_certainty {
    /* Printing cannot be ruled out. For --fix, which must never delay a program's output. */
    PRINTS_POSSIBLY,
    /* It calls printf within a few calls. For the recorder, which stops collecting while such a
     * kernel runs, and whose reports tell the user that it prints. */
    PRINTS_LIKELY,
};

struct printers {
    bool is_any_function; /* something prints, and the call graph cannot tell who calls it */
    uint32_t *marks;      /* by symbol; NULL if nothing prints */
};

/* False if memory ran out. Else printers_free() must follow. */
bool printers_find(struct printers *printers, const struct cubin *cubin,
                   enum print_certainty certainty);
void printers_free(struct printers *printers);

static inline bool printers_include(const struct printers *printers, size_t symbol)
{
    return printers->is_any_function || (printers->marks && printers->marks[symbol] > 0);
}

/* The name of what printf() compiles to in GPU code. */
#define DEVICE_PRINTF "vprintf"

#endif
