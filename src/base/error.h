/* A function that fails returns false or NULL, and leaves a sentence for the user in a struct
 * error. The sentence says where the problem is and what to do about it. Only main() prints one. */
#ifndef WHYWAIT_BASE_ERROR_H
#define WHYWAIT_BASE_ERROR_H

#include <stdbool.h>

/* A longer text is cut. */
enum { ERROR_TEXT_BYTES = 1024 };

struct error {
    char text[ERROR_TEXT_BYTES];
};

/* An argument may be the error's own text, as in error_set(err, "%s: %s", path, err->text). */
void error_set(struct error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* For `return fail(err, "...")`. It is a macro so that static analysers see that it is false. */
#define fail(...) (error_set(__VA_ARGS__), false)

#endif
