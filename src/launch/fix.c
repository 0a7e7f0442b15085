/* The command's side of --fix. The work is src/remedy's. */
#include "launch/fix.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/input.h"
#include "base/text.h"
#include "launch/fix_stats.h"
#include "launch/inject.h"
#include "launch/vouch.h"
#include "load/load.h"
#include "wire/environment.h"
#include "wire/fix_stats.h"

static bool read_list(struct fix *fix, struct error *err)
{
    for (const char *at = fix->list;; at++) {
        char *name = xstrndup(at, strcspn(at, ","));
        at += strlen(name);
        bool is_known =
            !strcmp(name, FIX_FREE) || !strcmp(name, FIX_UPLOAD) || !strcmp(name, FIX_ENV);
        if (!is_known)
            error_set(err,
                      "--fix takes " FIX_FREE ", " FIX_UPLOAD " and " FIX_ENV
                      ", separated by commas, not '%s'",
                      name);
        texts_add(&fix->remedies, name);
        if (!is_known || !*at)
            return is_known;
    }
}

static bool make_folder(struct fix *fix, struct error *err)
{
    char *folder = xasprintf("%s/whywait-fix.XXXXXX", scratch_folder());
    fix->folder = mkdtemp(folder) ? realpath(folder, NULL) : NULL;
    if (!fix->folder)
        error_set(err, "cannot create %s: %s; set TMPDIR", folder, strerror(errno));
    free(folder);
    return fix->folder;
}

bool fix_prepare(struct fix *fix, const char *program, struct error *err)
{
    if (!fix->list)
        return !fix->vouched.count || fail(err, "--vouch needs --fix");
    if (!read_list(fix, err))
        return false;
#ifndef __x86_64__
    return fail(err, "--fix works only on x86-64");
#endif
    for (uint32_t i = 0; i < fix->vouched.count; i++)
        if (!vouch_resolve(fix->vouched.at[i], program, &fix->ranges, err))
            return false;
    fix->library = inject_find(FIX_LIBRARY, err);
    return fix->library && make_folder(fix, err);
}

void fix_inject(const struct fix *fix)
{
    if (!fix->list)
        return;
    inject_preload(fix->library);
    setenv(ENV_FIX, fix->list, true);
    setenv(ENV_FIX_STATS, fix->folder, true);
    setenv(ENV_FIX_VOUCHED, fix->ranges ? fix->ranges : "", true);
}

static void remove_all(texts *files)
{
    for (uint32_t i = 0; i < files->count; i++)
        unlink(files->at[i]);
    texts_free(files);
}

struct fixes *fix_collect(const struct fix *fix, const word_list *libraries, const word_list *mine)
{
    if (!fix->list)
        return NULL;
    texts files = files_in(fix->folder, "", "");
    struct fixes *fixes = ledgers_read(&files, libraries, mine);
    for (uint32_t i = 0; i < fix->remedies.count; i++)
        texts_add(&fixes->remedies, xstrdup(fix->remedies.at[i]));
    remove_all(&files);
    return fixes;
}

void fix_free(struct fix *fix)
{
    if (fix->folder) {
        texts files = files_in(fix->folder, "", "");
        remove_all(&files);
        rmdir(fix->folder);
    }
    texts_free(&fix->remedies);
    free(fix->vouched.at);
    free(fix->library);
    free(fix->ranges);
    free(fix->folder);
}
