/* The values that several JSON outputs hold. `key` is NULL for an element of an array. */
#ifndef WHYWAIT_REPORT_JSON_H
#define WHYWAIT_REPORT_JSON_H

#include "base/json.h"
#include "diagnose/analysis.h"
#include "diagnose/notices.h"

void write_texts(json *j, const char *key, const texts *list);
void write_notices(json *j, const notice_list *list);

/* Writes null if `value` is the one that stands for "unknown". */
void write_optional(json *j, const char *key, uint32_t value, uint32_t unknown);

/* Writes null for a location that is not known. */
void write_location(json *j, const char *key, const struct location *where);

#endif
