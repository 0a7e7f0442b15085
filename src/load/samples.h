/* Makes the samples of an imported trace: what each thread that calls CUDA did between its calls.
 */
#ifndef WHYWAIT_LOAD_SAMPLES_H
#define WHYWAIT_LOAD_SAMPLES_H

#include "load/spans.h"

/* Fits together the samples that the reader has added, in any order, and the spans. Call it after
 * spans_give_stacks(). */
void make_samples(struct trace *t, const struct spans *spans);

/* Drops the samples of a finished trace that lie outside it. */
void trim_samples(struct trace *t);

#endif
