/* An option that takes a file swallows the next word if its own is forgotten, as in `--json *.wwt`.
 * So a trace or a program is never overwritten, whether or not it is an input. */
#include "cli/places.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/json.h"
#include "base/output.h"
#include "load/import.h"

static bool refuse(const char *output, const char *role, struct error *err)
{
    return fail(err, "%s %s; name another file for the output", output, role);
}

bool spares(const char *output, const char *input, const char *role, struct error *err)
{
    return !output || !input || is_stdout(output) || !is_same_file(output, input) ||
           refuse(output, role, err);
}

bool spares_command(const char *output, const char *const *command, struct error *err)
{
    for (; *command; command++)
        if (!spares(output, *command, "is part of the command", err))
            return false;
    return true;
}

static bool may_replace(const char *path, struct error *err)
{
    char head[64] = "";
    FILE *file = fopen(path, "re");
    bool has_content = file && fread(head, 1, sizeof head - 1, file);
    if (file)
        fclose(file);
    if (starts_with(head, "\177ELF") || starts_with(head, "#!"))
        return refuse(path, "is a program", err);
    bool is_our_output = json_begins_with(head, "schema") || json_begins_with(head, "writer");
    return !has_content || is_our_output || import_format(path) == FORMAT_NONE ||
           refuse(path, "is a trace", err);
}

bool can_write(const char *output, const texts *inputs, struct error *err)
{
    if (!output || is_stdout(output))
        return true;
    struct stat status;
    bool exists = stat(output, &status) == 0;
    if (exists && S_ISDIR(status.st_mode))
        return fail(err, "cannot create %s: it is a folder", output);
    for (uint32_t i = 0; inputs && i < inputs->count; i++)
        if (!spares(output, inputs->at[i], "is a trace to be read", err))
            return false;
    if (exists && S_ISREG(status.st_mode) && !may_replace(output, err))
        return false;
    char *folder = folder_of(output);
    bool is_allowed = access(exists ? output : folder, W_OK) == 0 ||
                      fail(err, "cannot create %s: %s", output, strerror(errno));
    free(folder);
    return is_allowed;
}
