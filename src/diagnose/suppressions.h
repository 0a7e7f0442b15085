/* Findings that a project has looked at and accepts. docs/gate.md specifies the file. */
#ifndef WHYWAIT_DIAGNOSE_SUPPRESSIONS_H
#define WHYWAIT_DIAGNOSE_SUPPRESSIONS_H

#include "base/error.h"
#include "diagnose/analysis.h"

struct suppressions;

/* NULL on failure. */
struct suppressions *suppressions_load(const char *path, struct error *err);
void suppressions_free(struct suppressions *s);

/* The reason of the first entry that covers the finding, or NULL. */
const char *suppressions_reason(const struct suppressions *s, const struct finding *f);

/* Moves what is covered to a->suppressed, ranks the rest anew, and adds a notice for each entry
 * that covers nothing. `s` may be NULL. */
void suppressions_apply(const struct suppressions *s, struct analysis *a);

#endif
