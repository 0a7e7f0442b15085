/* The model of a made-up trace. */
#ifndef WHYWAIT_TESTS_MODEL_MODELLED_H
#define WHYWAIT_TESTS_MODEL_MODELLED_H

#include "model/model.h"
#include "trace/made_up.h"

static inline struct model *model_of(struct trace *t)
{
    trace_finish(t);
    return model_new(t, &default_profile);
}

static inline void free_both(struct model *m, struct trace *t)
{
    model_free(m);
    trace_close(t);
}

#endif
