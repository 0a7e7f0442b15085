/* Whether the program needs each of its waits, and for what. */
#ifndef WHYWAIT_MODEL_NEEDS_H
#define WHYWAIT_MODEL_NEEDS_H

#include "frames/sites.h"
#include "model/need.h"

/* `is_timer` is by clock read. Only the calls before `first_fault` count. */
struct needs needs_find(const struct model *m, const struct sites *sites, const bool *is_timer,
                        uint32_t first_fault);
void needs_free(struct needs *needs);

#endif
