/* Text for people: building and matching it (text.c), numbers with units (quantity.c), and making
 * text from a trace or a binary safe to print (escape.c). */
#ifndef WHYWAIT_BASE_TEXT_H
#define WHYWAIT_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/alloc.h"

/* Appends to the allocated string *text, which may start as NULL. No argument may be *text. */
void append(char **text, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Replaces the allocated string *text. Here an argument may be *text. */
void set_text(char **text, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* A list that owns its texts. */
typedef VEC(char *) texts;

/* Takes over an allocated text. If the list has an equal one already, it is freed instead. */
void texts_add(texts *list, char *text);
void texts_free(texts *list);

bool starts_with(const char *text, const char *prefix);
bool ends_with(const char *text, const char *suffix);

/* An array of texts that ends with NULL, as in contains_any(path, LIST("libcuda", "libcupti")). */
#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

/* These take such an array, or NULL for an empty one. */
bool contains_any(const char *text, const char *const *parts);
bool starts_with_any(const char *text, const char *const *prefixes);

/* What follows the last slash, or the whole path if it has none. */
const char *base_name(const char *path);

/* The number of UTF-8 characters in `bytes` bytes, as an estimate of their columns. */
size_t text_width(const char *text, size_t bytes);

enum { QUANTITY_BYTES = 32 };

/* Returned by value, so that it needs no buffer: printf("%s", duration(ns).text). */
struct quantity {
    char text[QUANTITY_BYTES];
};

struct quantity duration(int64_t ns); /* "201 ms" */
struct quantity size(uint64_t bytes); /* "4 KiB" */
struct quantity grouped(uint64_t n);  /* "1,021" */
const char *plural(uint64_t count);   /* "s" or "" */

/* An allocated copy in which each byte that is not valid UTF-8 has become U+FFFD. */
char *as_utf8(const char *text);

/* Likewise, and without control characters, so that it cannot send commands to a terminal. */
char *as_printable(const char *text);

/* An allocated copy that a shell reads as one word. It is quoted only if it must be. */
char *as_shell_word(const char *text);

#endif
