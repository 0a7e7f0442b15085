/* A thin layer over yajl's generator, which writes straight to the FILE. */
#include "base/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <yajl/yajl_gen.h>

#include "base/text.h"

enum { NUMBER_BYTES = 64, FIRST_KEY_BYTES = 16 };

static void print_to_file(void *out, const char *text, size_t bytes)
{
    fwrite(text, 1, bytes, out);
}

json *json_open(FILE *out, bool indented)
{
    json *j = yajl_gen_alloc(NULL);
    if (!j)
        out_of_memory();

    yajl_gen_config(j, yajl_gen_print_callback, print_to_file, out);
    yajl_gen_config(j, yajl_gen_beautify, indented);
    yajl_gen_config(j, yajl_gen_indent_string, " ");
    yajl_gen_config(j, yajl_gen_escape_solidus, false);
    return j;
}

void json_close(json *j)
{
    yajl_gen_free(j);
}

static void put_string(json *j, const char *text)
{
    yajl_gen_string(j, (const unsigned char *)text, strlen(text));
}

static void put_key(json *j, const char *key)
{
    if (key)
        put_string(j, key);
}

void json_object(json *j, const char *key)
{
    put_key(j, key);
    yajl_gen_map_open(j);
}

void json_object_end(json *j)
{
    yajl_gen_map_close(j);
}

void json_array(json *j, const char *key)
{
    put_key(j, key);
    yajl_gen_array_open(j);
}

void json_array_end(json *j)
{
    yajl_gen_array_close(j);
}

void json_text(json *j, const char *key, const char *text)
{
    if (!text) {
        json_null(j, key);
        return;
    }

    char *valid = as_utf8(text);
    put_key(j, key);
    put_string(j, valid);
    free(valid);
}

void json_integer(json *j, const char *key, int64_t value)
{
    put_key(j, key);
    yajl_gen_integer(j, value);
}

void json_real(json *j, const char *key, double value, int decimals)
{
    char digits[NUMBER_BYTES];
    int length = snprintf(digits, sizeof digits, "%.*f", decimals, value);

    put_key(j, key);
    if (isfinite(value) && length < (int)sizeof digits)
        yajl_gen_number(j, digits, (size_t)length);
    else
        yajl_gen_null(j);
}

void json_bool(json *j, const char *key, bool value)
{
    put_key(j, key);
    yajl_gen_bool(j, value);
}

void json_null(json *j, const char *key)
{
    put_key(j, key);
    yajl_gen_null(j);
}

bool json_begins_with(const char *text, const char *key)
{
    char first[FIRST_KEY_BYTES];

    if (sscanf(text, " { \"%15[^\"]", first) != 1)
        return false;
    return strcmp(first, key) == 0;
}
