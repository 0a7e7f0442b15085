/* What a thread did during a pause, as far as the trace's samples tell. */
#ifndef WHYWAIT_MODEL_SAMPLES_H
#define WHYWAIT_MODEL_SAMPLES_H

#include "model/pauses.h"

/* For each kind of pause, a sample that fell into one such. Only their times mean nothing in
 * another slice of the run. All zero is none. */
struct known_pauses {
    VEC(struct sample) samples;
    struct map by_kind;
};

void known_pauses_free(struct known_pauses *known);

struct sample_reader {
    const struct pauses *pauses;
    uint32_t script_thread;    /* that made the run's first call */
    uint32_t *first_of_thread; /* in the trace's samples; one more entry ends the last thread's */
    struct map last_like;      /* by kind of pause: a sample that fell into one such */
    const struct known_pauses *of_run; /* for the kinds that it lacks; or NULL */
};

/* A part of a pause, and the sample that stands for it. */
struct sampled_part {
    struct span span;
    const struct sample *sample;
};

typedef VEC(struct sampled_part) sampled_parts;

struct sample_reader sample_reader_new(const struct pauses *pauses);
void sample_reader_free(struct sample_reader *reader);

/* Lets a pause stand in for earlier ones of its kind that no sample fell into. Call it for the
 * pauses from the last to the first, before any is read. */
void sample_reader_preview(struct sample_reader *reader, uint32_t call);
/* Adds the kinds of the pauses that have been previewed. */
void sample_reader_share(const struct sample_reader *reader, struct known_pauses *known);
/* Replaces `parts` with those of the pause before `call`, in order. They may leave holes. */
void sample_reader_read(struct sample_reader *reader, uint32_t call, sampled_parts *parts);

#endif
