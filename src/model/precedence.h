/* Whether CUDA's rules alone put one node after another, with no wait of the host's between. */
#ifndef WHYWAIT_MODEL_PRECEDENCE_H
#define WHYWAIT_MODEL_PRECEDENCE_H

#include "model/work.h"

enum precedence { PRECEDES_NOT, PRECEDES, PRECEDES_MAYBE /* the search was given up */ };

/* Set `m`; the rest starts as zero. */
struct precedence_search {
    const struct model *m;
    uint32_t *seen_in; /* by node: the number of the search that last came by */
    uint32_t searches;
    VEC(uint32_t) todo;
};

/* `earlier` is a work node. */
enum precedence precedence_of(struct precedence_search *s, uint32_t earlier, uint32_t later);
void precedence_free(struct precedence_search *s);

#endif
