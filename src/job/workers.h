/* From paths to traces, and from many traces to one analysis. */
#ifndef WHYWAIT_JOB_WORKERS_H
#define WHYWAIT_JOB_WORKERS_H

#include "diagnose/diagnose.h"
#include "load/load.h"

/* Reads the files side by side and merges their processes. A file that cannot be read becomes a
 * notice if another can. */
struct analysis *job_analyse(const texts *files, const struct diagnose_options *options,
                             const struct run_end *end, struct error *err);

/* Takes the diagnosis of each process of the files, in turn. */
typedef bool diagnosis_sink(const struct diagnosis *d, void *closure, struct error *err);
bool job_diagnose_each(const texts *files, const struct diagnose_options *options,
                       diagnosis_sink *sink, void *closure, struct error *err);

#endif
