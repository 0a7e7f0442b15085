/* Writes JSON through yajl. `key` is NULL for an array's elements and for the outermost value. */
#ifndef WHYWAIT_BASE_JSON_H
#define WHYWAIT_BASE_JSON_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* The "schema" of each output. Fields are added, never changed, so it stays as it is. */
enum { JSON_SCHEMA = 1 };

typedef struct yajl_gen_t json;

json *json_open(FILE *out, bool indented);
void json_close(json *j);

void json_object(json *j, const char *key);
void json_object_end(json *j);
void json_array(json *j, const char *key);
void json_array_end(json *j);
/* NULL becomes null, and bytes that are no UTF-8 become U+FFFD. */
void json_text(json *j, const char *key, const char *text);
void json_integer(json *j, const char *key, int64_t value);
void json_real(json *j, const char *key, double value, int decimals);
void json_bool(json *j, const char *key, bool value);
void json_null(json *j, const char *key);

/* Whether a text begins with an object whose first key is `key`, as our outputs can be told. */
bool json_begins_with(const char *text, const char *key);

#endif
