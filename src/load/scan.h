/* Pulls JSON from an input one token at a time.
 *
 * A failure is sticky: from then on containers end and values are empty, so a reader checks
 * `state` only before it acts on what it has read. */
#ifndef WHYWAIT_LOAD_SCAN_H
#define WHYWAIT_LOAD_SCAN_H

#include "load/input.h"

enum scan_state { SCAN_OK, SCAN_CUT /* the input ended inside a value */, SCAN_FAILED };

struct scan {
    enum scan_state state;
    struct input *in;
    struct error *err;
    char *buffer, *at, *end;
    size_t room;
    uint64_t bytes_before; /* the buffer */
    unsigned depth;
    bool drained;
};

/* A string without its quotes and escapes, or a number or word as written. It has no NUL at its
 * end, and lasts until the next call on the scanner. */
struct token {
    const char *text;
    size_t length;
};

void scan_open(struct scan *s, struct input *in, struct error *err);
void scan_close(struct scan *s);

/* The first byte of what comes next, or EOF. */
int scan_peek(struct scan *s);
/* Goes into the next value if it opens with `bracket`, and else skips it. */
bool scan_enter(struct scan *s, char bracket);
/* These move to the next member or element, or leave the container and return false. */
bool scan_member(struct scan *s, struct token *key);
bool scan_element(struct scan *s);
/* Takes the next value. A container is skipped and gives an empty token. */
struct token scan_value(struct scan *s);

static inline bool token_is(struct token token, const char *word)
{
    return token.length == strlen(word) && memcmp(token.text, word, strlen(word)) == 0;
}

/* The token's number times 10^`shift`, exactly, less any fraction. False if it is no number or
 * does not fit. */
bool token_number(struct token token, int shift, int64_t *value);

#endif
