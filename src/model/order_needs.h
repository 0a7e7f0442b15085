/* Finds the waits on which later work relies, to come after earlier work in another stream. */
#ifndef WHYWAIT_MODEL_ORDER_NEEDS_H
#define WHYWAIT_MODEL_ORDER_NEEDS_H

#include "frames/sites.h"
#include "model/need.h"

/* `needs` has every other need already. */
void find_order_needs(struct needs *needs, const struct model *m, const struct sites *sites,
                      uint32_t first_fault);

#endif
