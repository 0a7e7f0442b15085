/* The values that several JSON outputs hold. `key` is NULL for an element of an array. */
#ifndef WHYWAIT_REPORT_JSON_H
#define WHYWAIT_REPORT_JSON_H

#include "base/json.h"
#include "diagnose/analysis.h"

void write_texts(json *j, const char *key, const texts *list);

/* Writes null for a location that is not known. */
void write_location(json *j, const char *key, const struct location *where);

#endif
