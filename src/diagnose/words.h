/* Puts a finding into words. That changes nothing in it, and needs no trace. */
#ifndef WHYWAIT_DIAGNOSE_WORDS_H
#define WHYWAIT_DIAGNOSE_WORDS_H

#include "diagnose/finding.h"

struct words word_finding(const struct finding *f);

/* For the causes' word() functions: */
void add_detail(struct words *words, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Starts the evidence anew with "8 calls", or with "16 calls in 2 processes". */
void begin_evidence(const struct finding *f, struct words *words);

#endif
