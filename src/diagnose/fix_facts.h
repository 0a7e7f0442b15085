/* Gathers from a recording the facts that --fix would find if it ran the same program. It is the
 * counterpart of inject/fix/facts.h, for the same policy. */
#ifndef WHYWAIT_DIAGNOSE_FIX_FACTS_H
#define WHYWAIT_DIAGNOSE_FIX_FACTS_H

#include "api/hazards.h"
#include "model/account.h"

/* The facts at the time of the call. It goes through all calls before that one. */
struct wait_facts fix_facts_at(const struct trace *t, const struct account *account, uint32_t call);

#endif
