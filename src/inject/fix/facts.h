/* Gathers the facts about the running process that the policy of api/hazards.h asks for.
 * Whoever raises a hazard must then finish all deferred waits, which were decided without it. */
#ifndef WHYWAIT_INJECT_FIX_FACTS_H
#define WHYWAIT_INJECT_FIX_FACTS_H

#include "inject/fix/gpu.h"

/* The hazard holds for the rest of the process. */
void facts_raise(enum keep_reason reason);
hazard_set facts_lasting(void);
/* The program has gained (1) or given up (-1) a block of this memory. */
void facts_count_block(enum memory memory, int change);
/* The program has made mappings, which other contexts may come to use. */
void facts_note_mappings(void);

/* Looks at the libraries that were loaded since the last time. It takes the loader's lock, so the
 * caller must hold none of ours. */
void facts_check_libraries(void);

/* Whether a library is loaded that becomes a hazard once the driver is asked about an address on
 * the device, and that has not happened. It looks at the libraries first. */
bool facts_await_question(void);

bool facts_have_managed_memory(void);
/* Pinned or managed ones. */
bool facts_have_host_blocks(void);

/* Whether one of those libraries puts work into streams where no hook sees it. */
bool facts_have_unseen_work(void);

/* Adds the facts of the process and the device to those of the call, and asks the policy. Needs the
 * context's lock. Unless the queue is searched, the caller sets `work_reaches_host`. */
struct wait_verdict facts_decide(const struct gpu *gpu, struct wait_facts facts);

#endif
