#include "base/process.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

enum { PROC_PATH_BYTES = 64, STAT_LINE_BYTES = 512 };

/* A zombie has ended, although it is still listed. */
bool process_is_running(int64_t pid)
{
    char path[PROC_PATH_BYTES];
    snprintf(path, sizeof path, "/proc/%" PRId64 "/stat", pid);

    FILE *file = fopen(path, "re");
    if (!file)
        return false;

    char line[STAT_LINE_BYTES];
    bool was_read = fgets(line, sizeof line, file) != NULL;
    fclose(file);
    if (!was_read)
        return false;

    /* The line reads "1234 (name) Z ...", and the name may hold brackets of its own. */
    const char *name_end = strrchr(line, ')');
    return name_end && !starts_with(name_end, ") Z");
}
