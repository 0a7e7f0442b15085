/* Text for people: building it, quantities with units, and making others' text harmless. */
#ifndef WHYWAIT_BASE_TEXT_H
#define WHYWAIT_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/alloc.h"

/* Returned by value, so that it can stand in a printf: duration(ns).text */
struct quantity {
    char text[32];
};

struct quantity duration(int64_t ns); /* "201 ms" */
struct quantity size(uint64_t bytes); /* "4 KiB" */
struct quantity grouped(uint64_t n);  /* "1,021" */
const char *plural(uint64_t count);   /* "s" or "" */

/* Appends to the allocated string *text, which may start as NULL. */
void append(char **text, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Replaces the allocated string *text, which the arguments may name. */
void set_text(char **text, const char *format, ...) __attribute__((format(printf, 2, 3)));

typedef VEC(char *) texts; /* owned */
/* Takes an allocated text, unless the list has it already. */
void texts_add(texts *list, char *text);
void texts_free(texts *list);

bool starts_with(const char *text, const char *prefix);
bool ends_with(const char *text, const char *suffix);

/* A list of texts that ends with NULL, for the two functions below: LIST("lib", ".so"). */
#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})
/* A list that is NULL is empty. */
bool contains_any(const char *text, const char *const *parts);
bool starts_with_any(const char *text, const char *const *prefixes);

const char *base_name(const char *path);

/* Allocated copies. The first is valid UTF-8; the second also has no control character, so it
 * cannot steer a terminal; the third is one word to a shell. */
char *as_utf8(const char *text);
char *as_printable(const char *text);
char *as_shell_word(const char *text);

/* The number of characters, which stands in for columns. */
size_t text_width(const char *text, size_t bytes);

#endif
