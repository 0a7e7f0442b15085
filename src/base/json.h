/* Writes JSON. Each value is written with its `key`, which is NULL for an array's elements and for
 * the outermost value. Write errors stay in the FILE, for its owner to find. */
#ifndef WHYWAIT_BASE_JSON_H
#define WHYWAIT_BASE_JSON_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* The value of "schema" in each output. It would change only if a field changed its meaning;
 * fields are only ever added. */
enum { JSON_SCHEMA = 1 };

typedef struct yajl_gen_t json;

/* json_close() does not close `out`. */
json *json_open(FILE *out, bool indented);
void json_close(json *j);

void json_object(json *j, const char *key);
void json_object_end(json *j);
void json_array(json *j, const char *key);
void json_array_end(json *j);

/* NULL becomes null, and bytes that are not UTF-8 become U+FFFD. */
void json_text(json *j, const char *key, const char *text);

/* Infinity and NaN, which JSON lacks, become null. */
void json_real(json *j, const char *key, double value, int decimals);

void json_integer(json *j, const char *key, int64_t value);
void json_bool(json *j, const char *key, bool value);
void json_null(json *j, const char *key);

/* Whether a text begins with an object whose first key is `key`, of at most 15 bytes. That is
 * enough to tell whywait's own outputs from other files. */
bool json_begins_with(const char *text, const char *key);

#endif
