/* The reasons to keep a wait: each is a way in which the host could notice, without asking the
 * driver, that work is unfinished. Whoever raises one then pays all debts. */
#ifndef WHYWAIT_INJECT_FIX_HAZARDS_H
#define WHYWAIT_INJECT_FIX_HAZARDS_H

#include "inject/fix/gpu.h"

void hazard_from_now_on(enum fate reason);
/* Counts the allocations behind FATE_PINNED and FATE_MANAGED. */
void hazard_add(enum fate reason, int count);
/* The program has made mappings, which other contexts may come to use. */
void hazard_note_mappings(void);

/* Takes the loader's lock, so the caller must hold none of ours. */
void hazards_check_libraries(void);
/* FATE_REMOVED or FATE_VOUCHED if the wait may go. Needs the context's lock. `own_pinned` is 1
 * for a call that gives up pinned memory. */
enum fate hazards_judge(const struct gpu *gpu, const struct ledger_site *site, int own_pinned);

/* Forwards a call that puts visible work into the stream. */
CUresult submit_visible(struct call *call, CUstream stream, enum fate reason);
/* Forwards a call that waits for the stream, or with NULL for the whole context. */
CUresult forward_wait(struct call *call, struct gpu *gpu, CUstream stream);

/* Graphs are not looked into: once any has got visible work, every graph counts as having it. */
void graphs_taint(enum fate reason);
handler on_graph_launch, on_stream_destroy;

#endif
