/* Reads the SITE of --vouch. */
#include "launch/vouch.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "symbols/binary.h"

/* The kernel takes 128 KiB in one environment variable. */
enum { MAX_RANGES_BYTES = 100000 };

struct search {
    char *name;    /* of the file or the function */
    unsigned line; /* 0 for a function */
    uint64_t inode;
    char **ranges;
    size_t found;
};

static void add_range(uint64_t from, uint64_t to, void *closure)
{
    struct search *s = closure;
    if (!*s->ranges || strlen(*s->ranges) <= MAX_RANGES_BYTES)
        append(s->ranges, "%" PRIx64 ":%" PRIx64 "-%" PRIx64 " ", s->inode, from, to);
    s->found++;
}

static bool search_file(struct search *s, const char *path, struct error *err)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return fail(err, "--vouch cannot open %s: %s", path, strerror(errno));
    struct binary *binary = binary_open(path, "", err);
    if (!binary)
        return fail(err, "--vouch: %s is no program or library; name one with SITE@BINARY", path);
    s->inode = status.st_ino;
    binary_search(binary, s->name, s->line, add_range, s);
    binary_close(binary);
    return true;
}

/* The file that the shell would run, or the name itself. */
static char *on_path(const char *program)
{
    for (const char *at = strchr(program, '/') ? NULL : getenv("PATH"); at && *at;
         at += *at == ':') {
        int length = (int)strcspn(at, ":");
        char *path = xasprintf("%.*s%s%s", length, at, length ? "/" : "", program);
        if (access(path, X_OK) == 0)
            return path;
        free(path);
        at += length;
    }
    return xstrdup(program);
}

bool vouch_resolve(const char *site, const char *program, char **ranges, struct error *err)
{
    const char *binary = strchr(site, '@');
    struct search s = {xstrndup(site, strcspn(site, "@")), .ranges = ranges};
    char *path = binary ? xstrdup(binary + 1) : on_path(program), *colon = strrchr(s.name, ':');
    if (colon && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")] &&
        (s.line = (unsigned)strtoul(colon + 1, NULL, 10)))
        *colon = '\0';
    bool good =
        *s.name ? search_file(&s, path, err) : fail(err, "--vouch takes FILE:LINE or FUNCTION");
    if (good && !s.found)
        good = fail(err,
                    "--vouch %s: %s has no code there. Build it with -g, or name the library "
                    "that has it with SITE@BINARY",
                    site, path);
    if (good && strlen(*ranges) > MAX_RANGES_BYTES)
        good =
            fail(err, "--vouch %s: its code is in too many places; name one of its callers", site);
    free(s.name);
    free(path);
    return good;
}
