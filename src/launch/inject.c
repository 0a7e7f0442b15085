/* The libraries lie in lib/whywait, beside the program in a build and beside its bin/ elsewhere. */
#include "launch/inject.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/text.h"
#include "wire/environment.h"
#include "wire/trace_format.h"

/* LD_PRELOAD splits at spaces and colons, so such a folder is reached through a link. The link
 * stays, since the program's children may outlive us; its folder is the user's alone. */
static char *link_to(const char *folder, struct error *err)
{
    char *links = xasprintf("/tmp/whywait-%u", (unsigned)geteuid());
    char *link = xasprintf("%s/%016" PRIx64, links, hash_bytes(0, folder, strlen(folder)));
    struct stat status;
    mkdir(links, 0700);
    bool is_ours = lstat(links, &status) == 0 && S_ISDIR(status.st_mode) &&
                   status.st_uid == geteuid() && !(status.st_mode & 022);
    if (!is_ours || (symlink(folder, link) != 0 && errno != EEXIST)) {
        error_set(
            err,
            "%s has a space or a colon in it, and %s is not ours to link it from; move whywait",
            folder, links);
        free(link);
        link = NULL;
    }
    free(links);
    return link;
}

static char *folder_holding(const char *name)
{
    static const char *const places[] = {"lib/whywait", "../lib/whywait"};
    char *self = realpath("/proc/self/exe", NULL), *path = NULL;
    for (size_t i = 0; self && !path && i < COUNT_OF(places); i++) {
        char *guess = xasprintf("%.*s%s/%s", (int)(base_name(self) - self), self, places[i], name);
        path = realpath(guess, NULL);
        free(guess);
    }
    if (path)
        path[base_name(path) - path - 1] = '\0';
    free(self);
    return path;
}

char *inject_find(const char *name, struct error *err)
{
    char *folder = folder_holding(name);
    if (!folder) {
        error_set(
            err,
            "lib/whywait/%s is missing: this whywait was built without CUDA's headers, or moved "
            "without its lib folder. Run scripts/deps and make, or unpack the tarball whole",
            name);
        return NULL;
    }
    char *usable = strpbrk(folder, " :") ? link_to(folder, err) : xstrdup(folder);
    if (usable)
        append(&usable, "/%s", name);
    free(folder);
    return usable;
}

static void prepend(const char *variable, const char *value)
{
    const char *old = getenv(variable);
    char *new = xasprintf("%s%s%s", value, old && *old ? ":" : "", old ? old : "");
    setenv(variable, new, true);
    free(new);
}

void inject_preload(const char *library)
{
    prepend("LD_PRELOAD", library);
    prepend("ASAN_OPTIONS", "verify_asan_link_order=0"); /* else a sanitized program won't start */
}

bool inject_recorder(const char *prefix, bool pinpoint, struct error *err)
{
    const char *other = getenv("CUDA_INJECTION64_PATH");
    if (other && *other && !ends_with(other, RECORD_LIBRARY))
        return fail(
            err,
            "another profiler holds CUDA (CUDA_INJECTION64_PATH=%s); run whywait outside it, or "
            "give its trace to whywait report",
            other);
    char *recorder = inject_find(RECORD_LIBRARY, err);
    if (!recorder)
        return false;
    inject_preload(recorder);
    setenv("CUDA_INJECTION64_PATH", recorder, true);
    setenv("NVTX_INJECTION64_PATH", recorder, false);
    setenv(ENV_TRACE, prefix, true);
    if (pinpoint)
        setenv(ENV_PINPOINT, "1", true);
    else
        unsetenv(ENV_PINPOINT);
    free(recorder);
    return true;
}
