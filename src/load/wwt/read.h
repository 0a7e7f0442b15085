/* Reads a .wwt file into a recording. */
#ifndef WHYWAIT_LOAD_WWT_READ_H
#define WHYWAIT_LOAD_WWT_READ_H

#include "load/wwt/recording.h"

/* Reads and closes `descriptor`, a regular file with the content of `path`, not gzipped. It fails
 * only if the file's head is wrong. Damage further on ends the recording there, with a notice. */
struct recording *recording_open(const char *path, int descriptor, struct error *err);

#endif
