/* Sums up the diagnosis of one process. */
#ifndef WHYWAIT_DIAGNOSE_SUMMARY_H
#define WHYWAIT_DIAGNOSE_SUMMARY_H

#include "diagnose/analysis.h"

/* A new analysis, ranked. Its findings have no words yet. */
struct analysis *diagnosis_analysis(const struct diagnosis *d);

#endif
