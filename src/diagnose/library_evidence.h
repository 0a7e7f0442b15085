/* What a finding inside a library or a framework shows beyond its cause. */
#ifndef WHYWAIT_DIAGNOSE_LIBRARY_EVIDENCE_H
#define WHYWAIT_DIAGNOSE_LIBRARY_EVIDENCE_H

#include "diagnose/diagnosis.h"
#include "diagnose/finding.h"

/* Runs before the cause's own gather(), which may choose other advice with the function below. */
void gather_library_evidence(const struct diagnosis *d, const struct group *g, struct finding *f);
/* Looks for the advice on `topic` of the libraries that a group's call passes through. */
void choose_library_advice(const struct diagnosis *d, const struct group *g, enum topic topic,
                           struct finding *f);

#endif
