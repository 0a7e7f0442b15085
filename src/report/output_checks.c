/* An option that takes a file swallows the next word if its own is forgotten, as in `--json *.wwt`.
 * So a trace or a program is never overwritten, whether or not it is an input. */
#include "report/output_checks.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/json.h"
#include "base/output.h"
#include "base/path.h"
#include "load/import.h"

/* Enough of a file's start to tell a program, or JSON's first key. */
enum { HEAD_BYTES = 64 };

/* `role` completes "FILE ...", as in "is the profile". */
static bool refuse(const char *output, const char *role, struct error *err)
{
    return fail(err, "%s %s; name another file for the output", output, role);
}

static bool would_replace(const char *output, const char *input)
{
    return output && input && !is_stdout(output) && is_same_file(output, input);
}

bool check_output_not_in_settings(const char *output, const struct diagnose_settings *settings,
                                  struct error *err)
{
    if (would_replace(output, settings->suppressions_path))
        return refuse(output, "holds the suppressions", err);
    if (would_replace(output, settings->profile_path))
        return refuse(output, "is the profile", err);
    return true;
}

bool check_output_not_in_command(const char *output, const char *const *command, struct error *err)
{
    for (const char *const *word = command; *word; word++)
        if (would_replace(output, *word))
            return refuse(output, "is part of the command", err);
    return true;
}

/* For a regular file that exists. One that is empty or cannot be read may be replaced. */
static bool check_content(const char *path, struct error *err)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return true;

    char head[HEAD_BYTES] = "";
    size_t bytes = fread(head, 1, sizeof head - 1, file);
    fclose(file);
    if (!bytes)
        return true;

    if (starts_with(head, "\177ELF") || starts_with(head, "#!"))
        return refuse(path, "is a program", err);

    /* What --json and --perfetto wrote earlier may look like a PyTorch trace. */
    if (json_begins_with(head, "schema") || json_begins_with(head, "writer"))
        return true;
    if (import_format(path) != FORMAT_NONE)
        return refuse(path, "is a trace", err);
    return true;
}

/* A new file needs permission to write into its folder. */
static bool check_permission(const char *output, bool exists, struct error *err)
{
    char *folder = folder_of(output);
    bool is_allowed = access(exists ? output : folder, W_OK) == 0;

    if (!is_allowed)
        error_set(err, "cannot create %s: %s", output, strerror(errno));
    free(folder);
    return is_allowed;
}

bool check_output_writable(const char *output, const texts *inputs, struct error *err)
{
    if (!output || is_stdout(output))
        return true;

    struct stat status;
    bool exists = stat(output, &status) == 0;
    if (exists && S_ISDIR(status.st_mode))
        return fail(err, "cannot create %s: it is a folder", output);

    uint32_t input_count = inputs ? inputs->count : 0;
    for (uint32_t i = 0; i < input_count; i++)
        if (would_replace(output, inputs->at[i]))
            return refuse(output, "is a trace to be read", err);

    if (exists && S_ISREG(status.st_mode) && !check_content(output, err))
        return false;
    return check_permission(output, exists, err);
}
