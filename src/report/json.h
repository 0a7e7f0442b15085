/* What the JSON outputs share. */
#ifndef WHYWAIT_REPORT_JSON_H
#define WHYWAIT_REPORT_JSON_H

#include "base/json.h"
#include "diagnose/analysis.h"

void write_texts(json *j, const char *key, const texts *list);
void write_location(json *j, const char *key, const struct location *where);
/* Writes the member "fix". */

#endif
