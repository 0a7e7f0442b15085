/* The command's side of --fix. The work is done in the program's own process, by inject/fix/. */
#include "launch/fix.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/input.h"
#include "base/path.h"
#include "base/text.h"
#include "launch/fix_stats.h"
#include "launch/inject.h"
#include "launch/vouch.h"
#include "wire/environment.h"

/* The injected library intercepts calls with x86-64 code. */
#ifdef __x86_64__
static const bool is_supported = true;
#else
static const bool is_supported = false;
#endif

const char default_fixes[] = FIX_FREE "," FIX_UPLOAD "," FIX_SYNC "," FIX_LAUNCH "," FIX_REACH;

static bool is_fix_name(const char *name)
{
    return strcmp(name, FIX_FREE) == 0 || strcmp(name, FIX_UPLOAD) == 0 ||
           strcmp(name, FIX_SYNC) == 0 || strcmp(name, FIX_LAUNCH) == 0 ||
           strcmp(name, FIX_REACH) == 0 || strcmp(name, FIX_ENV) == 0;
}

static bool read_names(struct fix *fix, struct error *err)
{
    char *list = xstrdup(fix->list);
    char *rest = list;

    while (rest)
        texts_add(&fix->names, xstrdup(strsep(&rest, ",")));
    free(list);

    for (uint32_t i = 0; i < fix->names.count; i++)
        if (!is_fix_name(fix->names.at[i]))
            return fail(err, "--fix takes %s, %s, %s, %s, %s and %s, separated by commas, not '%s'",
                        FIX_FREE, FIX_UPLOAD, FIX_SYNC, FIX_LAUNCH, FIX_REACH, FIX_ENV,
                        fix->names.at[i]);
    return true;
}

/* Its path is absolute because the program may change its working folder. */
static bool make_folder(struct fix *fix, struct error *err)
{
    char *template = xasprintf("%s/whywait-fix.XXXXXX", scratch_folder());

    if (mkdtemp(template))
        fix->folder = realpath(template, NULL);
    if (!fix->folder)
        error_set(err, "cannot create %s: %s; set TMPDIR", template, strerror(errno));

    free(template);
    return fix->folder != NULL;
}

static void empty_folder(const struct fix *fix)
{
    remove_files(files_in(fix->folder, "", ""));
}

bool fix_prepare(struct fix *fix, const char *program, struct error *err)
{
    if (!fix->list && fix->vouched.count)
        return fail(err, "--vouch needs --fix");
    if (!fix->list)
        return true;

    if (!read_names(fix, err))
        return false;
    if (!is_supported)
        return fail(err, "--fix works only on x86-64");

    for (uint32_t i = 0; i < fix->vouched.count; i++)
        if (!vouch_resolve(fix->vouched.at[i], program, &fix->vouched_ranges, err))
            return false;

    fix->library = inject_find(FIX_LIBRARY, err);
    if (!fix->library)
        return false;
    return make_folder(fix, err);
}

void fix_inject(const struct fix *fix)
{
    if (!fix->list)
        return;

    inject_preload(fix->library);
    setenv(ENV_FIX, fix->list, true);
    setenv(ENV_FIX_STATS, fix->folder, true);

    /* It is set even if it is empty, so that an outer whywait's is not inherited. */
    setenv(ENV_FIX_VOUCHED, fix->vouched_ranges ? fix->vouched_ranges : "", true);
}

struct fixes *fix_collect(const struct fix *fix, const word_list *libraries, const word_list *mine)
{
    if (!fix->list)
        return NULL;

    texts files = files_in(fix->folder, "", "");
    struct fixes *fixes = fix_stats_read(&files, libraries, mine);
    texts_free(&files);
    empty_folder(fix);

    for (uint32_t i = 0; i < fix->names.count; i++)
        texts_add(&fixes->remedies, xstrdup(fix->names.at[i]));
    return fixes;
}

void fix_free(struct fix *fix)
{
    if (fix->folder) {
        empty_folder(fix);
        rmdir(fix->folder);
    }

    free(fix->vouched.at);
    texts_free(&fix->names);
    free(fix->library);
    free(fix->vouched_ranges);
    free(fix->folder);
}
