/* Writes JSON through yajl. Write errors stay in the FILE, for its owner to find. */
#include "base/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <yajl/yajl_gen.h>

#include "base/text.h"

static void print_to_file(void *out, const char *text, size_t bytes)
{
    fwrite(text, 1, bytes, out);
}

json *json_open(FILE *out, bool indented)
{
    json *j = yajl_gen_alloc(NULL);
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

static json *keyed(json *j, const char *key)
{
    if (key)
        yajl_gen_string(j, (const unsigned char *)key, strlen(key));
    return j;
}

void json_object(json *j, const char *key)
{
    yajl_gen_map_open(keyed(j, key));
}

void json_object_end(json *j)
{
    yajl_gen_map_close(j);
}

void json_array(json *j, const char *key)
{
    yajl_gen_array_open(keyed(j, key));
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
    yajl_gen_string(keyed(j, key), (const unsigned char *)valid, strlen(valid));
    free(valid);
}

void json_integer(json *j, const char *key, int64_t value)
{
    yajl_gen_integer(keyed(j, key), value);
}

void json_real(json *j, const char *key, double value, int decimals)
{
    char digits[64];
    int length = snprintf(digits, sizeof digits, "%.*f", decimals, value);
    if (isfinite(value) && length < (int)sizeof digits)
        yajl_gen_number(keyed(j, key), digits, (size_t)length);
    else
        json_null(j, key);
}

void json_bool(json *j, const char *key, bool value)
{
    yajl_gen_bool(keyed(j, key), value);
}

void json_null(json *j, const char *key)
{
    yajl_gen_null(keyed(j, key));
}

bool json_begins_with(const char *text, const char *key)
{
    char first[16];
    return sscanf(text, " { \"%15[^\"]", first) == 1 && strcmp(first, key) == 0;
}
