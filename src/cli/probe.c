/* `whywait probe`: measures this machine, prints what it found, and saves a profile. */
#include "tools/probe/probe.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/output.h"
#include "base/text.h"
#include "cli/options.h"
#include "cli/places.h"
#include "cli/verbs.h"
#include "model/profile.h"

struct request {
    const char *profile, *json;
    int64_t device;
    double seconds;
};

static bool read_request(int argc, char **argv, struct request *request, struct error *err)
{
    const char *device = "0", *seconds = "14";
    const struct option_spec specs[] = {
        {"-o", .value = &request->profile},
        {"--json", .value = &request->json},
        {"--device", .value = &device},
        {"--timeout", .value = &seconds},
        {0},
    };
    word_list rest = {0};
    bool good = options_parse(argc, argv, specs, false, &rest, err) &&
                (!rest.count || fail(err, "probe takes options only, not '%s'", rest.at[0])) &&
                option_integer("--device", device, 0, 1023, &request->device, err) &&
                option_number("--timeout", seconds, 1, 3600, &request->seconds, err);
    free(rest.at);
    if (good && strcmp(request->profile, "-") == 0)
        return fail(err, "-o takes a file; --json - prints the profile");
    return good;
}

static bool may_replace(const char *path, struct error *err)
{
    struct stat status;
    struct profile old;
    if (stat(path, &status) != 0)
        return true;
    if (S_ISDIR(status.st_mode))
        return fail(err, "%s is a folder; -o takes a file", path);
    if (!S_ISREG(status.st_mode) || !status.st_size || profile_load(&old, path, err))
        return true;
    return fail(err,
                "%s exists and is no profile that this whywait reads; remove it, or name "
                "another file with -o",
                path);
}

static bool save(const struct probe *probe, const char *path, struct error *err)
{
    FILE *out = output_open(path, err);
    if (out)
        probe_write_json(probe, out);
    return out && output_close(out, path, err);
}

static bool deliver(const struct probe *probe, const struct request *request, struct error *err)
{
    bool json_alone = is_stdout(request->json);
    FILE *remarks = json_alone ? stderr : stdout;
    (json_alone ? probe_write_json : probe_print)(probe, stdout);
    if (request->json && !json_alone && !save(probe, request->json, err))
        return false;
    if (!probe->plain.figures[FIGURE_ASYNCHRONOUS]) {
        fputs("No profile was saved: it would describe the blocking, not the machine.\n", remarks);
        return true;
    }
    if (!save(probe, request->profile, err))
        return false;
    char *word = as_shell_word(request->profile), *clean = as_printable(word);
    fprintf(remarks, "Saved the profile. Give it to report or replay with --profile %s\n", clean);
    free(clean);
    free(word);
    return true;
}

static bool run(int argc, char **argv, struct outcome *outcome __attribute__((unused)),
                struct error *err)
{
    struct request request = {.profile = "whywait-profile.json"};
    if (!read_request(argc, argv, &request, err) || !may_replace(request.profile, err) ||
        !can_write(request.profile, NULL, err) || !can_write(request.json, NULL, err))
        return false;
    struct probe *probe = probe_run((int)request.device, (int64_t)(request.seconds * 1e9), err);
    bool done = probe && deliver(probe, &request, err);
    probe_free(probe);
    return done;
}

const struct verb probe_verb = {
    "probe",
    "measure how this machine's GPU and driver hold the host",
    "usage: whywait probe [-o FILE] [--json FILE] [--device N] [--timeout SECONDS]\n"
    "\n"
    "Measures which calls wait, the cost of a launch, the queue's depth and more, and shows\n"
    "where this machine departs from whywait's model. It needs a GPU, but no CUDA toolkit.\n"
    "\n"
    "  -o FILE            save the profile here (default: whywait-profile.json)\n"
    "  --json FILE        also write the results as JSON; - prints them instead of the tables\n"
    "  --device N         the GPU to measure (default: 0)\n"
    "  --timeout SECONDS  stop after this long, with what was measured (default: 14)\n"
    "\n"
    "example:\n"
    "  whywait probe -o a100.json && whywait report --profile a100.json whywait.solver.1\n",
    run,
};
