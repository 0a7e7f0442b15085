/* What each fix would gain, and what all of them would together. */
#ifndef WHYWAIT_DIAGNOSE_SAVINGS_H
#define WHYWAIT_DIAGNOSE_SAVINGS_H

#include "diagnose/diagnosis.h"

void find_savings(struct diagnosis *d);

#endif
