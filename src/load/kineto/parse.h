/* Takes the JSON of a PyTorch trace apart. */
#ifndef WHYWAIT_LOAD_KINETO_PARSE_H
#define WHYWAIT_LOAD_KINETO_PARSE_H

#include "base/json_scan.h"
#include "load/kineto/reader.h"

/* Reads one JSON value, and adds each whole event in it. The scanner's state says how it went. */
void kineto_parse(struct kineto_reader *reader, struct json_scanner *s);

#endif
