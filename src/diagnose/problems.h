/* Waits that only pay when all are fixed are one problem, for which one of them stands: its lead.
 */

#include "diagnose/diagnosis.h"

/* Sets each group's lead, from the groups that it pays with. */
void join_problems(struct diagnosis *d);
bool has_followers(const struct diagnosis *d, uint32_t group);
