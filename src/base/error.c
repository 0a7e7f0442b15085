/* Formats an error's text. */
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_set(struct error *err, const char *format, ...)
{
    struct error fresh; /* since an argument may be the old text */
    va_list args;

    va_start(args, format);
    vsnprintf(fresh.text, sizeof fresh.text, format, args);
    va_end(args);

    *err = fresh;
}
