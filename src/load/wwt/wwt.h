/* Loads whywait's own format, .wwt, in these steps:
 *
 *     read.c, records.c   the file becomes a recording, still with addresses, handles and ids
 *     symbolize.c         a fresh recording gets functions and lines from this machine's binaries
 *     append.c            those are saved in the file, which is then "sealed"
 *     convert.c           the recording becomes a trace
 *
 * Of a long file, survey.c reads only what the two steps in the middle need. slices.c then takes
 * one stretch of its time after another through the first step and the last.
 */
#ifndef WHYWAIT_LOAD_WWT_WWT_H
#define WHYWAIT_LOAD_WWT_WWT_H

#include "load/request.h"

/* Reads and closes `descriptor`, a regular file with the content of `path`, not gzipped. */
bool wwt_load(const char *path, int descriptor, const struct load_request *request,
              struct error *err);

#endif
