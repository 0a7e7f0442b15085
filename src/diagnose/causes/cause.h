/* What the file of a cause needs. docs/internals/architecture.md has the recipe for a new one. */
#ifndef WHYWAIT_DIAGNOSE_CAUSES_CAUSE_H
#define WHYWAIT_DIAGNOSE_CAUSES_CAUSE_H

#include <stdlib.h>

#include "diagnose/groups.h"
#include "diagnose/waits.h"
#include "diagnose/words.h"

/* A block size that fills any GPU, for advice. */
enum { GOOD_BLOCK_THREADS = 256 };

#endif
