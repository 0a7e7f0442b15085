/* What the fuzzers share. */
#ifndef WHYWAIT_TESTS_FUZZ_HARNESS_H
#define WHYWAIT_TESTS_FUZZ_HARNESS_H

#include "trace/trace.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes);

/* A file in memory with this content. */
int file_of(const uint8_t *data, size_t bytes);
/* A sink that aborts unless the trace is as trace.h promises. */
bool check_trace(struct trace *t, void *closure, struct error *err);

#endif
