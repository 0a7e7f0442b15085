/* The profile and the output of --json are the same document. */
#include "tools/probe/results.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/output.h"
#include "base/text.h"
#include "model/profile.h"
#include "tools/probe/json.h"
#include "tools/probe/print.h"

bool probe_check_profile_path(const char *path, struct error *err)
{
    struct stat status;

    if (stat(path, &status) != 0)
        return true;
    if (S_ISDIR(status.st_mode))
        return fail(err, "%s is a folder; -o takes a file", path);
    if (!S_ISREG(status.st_mode) || status.st_size == 0)
        return true;

    struct profile earlier;
    if (profile_load(&earlier, path, err))
        return true;
    return fail(err,
                "%s exists and is no profile that this whywait reads; remove it, or name "
                "another file with -o",
                path);
}

static void write_json(const void *probe, FILE *out)
{
    probe_write_json(probe, out);
}

static bool save_profile(const struct probe *probe, const char *path, FILE *messages,
                         struct error *err)
{
    /* As under CUDA_LAUNCH_BLOCKING=1. */
    if (!probe->main_run.figures[FIGURE_ASYNCHRONOUS]) {
        fputs("No profile was saved: it would describe the blocking, not the machine.\n", messages);
        return true;
    }

    if (!output_save(path, write_json, probe, err))
        return false;

    char *word = as_shell_word(path);
    print_line(messages, "Saved the profile. Give it to report or replay with --profile %s", word);
    free(word);
    return true;
}

bool probe_write_results(const struct probe *probe, const char *profile_path, const char *json_path,
                         struct error *err)
{
    FILE *messages = stdout;

    if (is_stdout(json_path))
        messages = stderr;
    else
        probe_print(probe, stdout);

    if (!output_save(json_path, write_json, probe, err))
        return false;
    return save_profile(probe, profile_path, messages, err);
}
