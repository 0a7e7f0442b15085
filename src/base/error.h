/* Errors go up as a sentence that names the place and the remedy; only main() prints one. */
#ifndef WHYWAIT_BASE_ERROR_H
#define WHYWAIT_BASE_ERROR_H

#include <stdbool.h>

struct error {
    char text[1024];
};

void error_set(struct error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* For `return fail(err, "...")`. A macro, so that analysers see that it is false. */
#define fail(...) (error_set(__VA_ARGS__), false)

#endif
