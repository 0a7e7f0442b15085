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
#include "import/import.h"

static bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino && (S_ISREG(first.st_mode) || S_ISDIR(first.st_mode));
}

static char *folder_of(const char *path)
{
    return xasprintf("%.*s.", (int)(base_name(path) - path), path);
}

bool is_same_place(const char *a, const char *b)
{
    if (!a || !b || strcmp(base_name(a), base_name(b)) != 0)
        return false;
    char *first = folder_of(a), *second = folder_of(b);
    bool same = strcmp(a, b) == 0 || is_same_file(first, second);
    free(first);
    free(second);
    return same;
}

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
