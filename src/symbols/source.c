/* Source lines, read in one pass over each file. */
#include "symbols/source.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/path.h"

/* Longer lines are cut. Code that people write fits, and generated code cannot swell a trace. */
enum { MAX_LINE_BYTES = 400 };

static void trim_line(char *text)
{
    size_t length = strcspn(text, "\r\n");
    if (length > MAX_LINE_BYTES)
        length = MAX_LINE_BYTES;
    text[length] = '\0';
}

void source_read_lines(const char *path, const uint32_t *lines, size_t count, line_visitor *visit,
                       void *closure)
{
    /* Opening a pipe could block, and a device such as /dev/zero has no end. */
    if (!is_regular_file(path))
        return;

    FILE *file = fopen(path, "re");
    if (!file)
        return;

    char *text = NULL;
    size_t room = 0;
    uint32_t line = 0;
    size_t next = 0;

    while (next < count && getline(&text, &room, file) > 0) {
        line++;
        if (line < lines[next])
            continue;

        trim_line(text);
        visit(line, text, closure);

        while (next < count && lines[next] <= line)
            next++;
    }

    free(text);
    fclose(file);
}
