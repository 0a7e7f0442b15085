/* Opens and closes output files. Standard output is never closed here. */
#include "base/output.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

bool is_stdout(const char *path)
{
    return path && strcmp(path, "-") == 0;
}

FILE *output_open(const char *path, struct error *err)
{
    if (is_stdout(path))
        return stdout;

    FILE *out = fopen(path, "we");
    if (!out)
        error_set(err, "cannot create %s: %s", path, strerror(errno));
    return out;
}

bool output_close(FILE *out, const char *path, struct error *err)
{
    /* main() checks standard output, once, at the end. */
    if (out == stdout)
        return true;

    bool had_error = ferror(out);
    if (fclose(out) != 0 || had_error)
        return fail(err, "cannot write %s: %s", path, strerror(errno));
    return true;
}

void print_line(FILE *out, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    char *text = xvasprintf(format, args);
    va_end(args);

    char *printable = as_printable(text);
    fprintf(out, "%s\n", printable);

    free(printable);
    free(text);
}
