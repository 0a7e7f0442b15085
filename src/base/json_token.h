/* One JSON value as the scanner gives it, and what it means as text or as a number. */
#ifndef WHYWAIT_BASE_JSON_TOKEN_H
#define WHYWAIT_BASE_JSON_TOKEN_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* A string without its quotes and escapes, or a number or word as written. It has no NUL at its
 * end, and lasts until the next call on the scanner. */
struct json_token {
    const char *text;
    size_t length;
};

static inline bool json_token_is(struct json_token token, const char *word)
{
    return token.length == strlen(word) && memcmp(token.text, word, strlen(word)) == 0;
}

/* The token's number times 10^`scale`, exactly, less any fraction: "1.2345" at scale 3 is 1234.
 * If it is no number or does not fit, this returns false and leaves *value as it was. */
bool json_token_number(struct json_token token, int scale, int64_t *value);

/* Replaces the escapes in a string's text, in place, and returns the new length. */
size_t json_unescape(char *text, size_t length);

#endif
