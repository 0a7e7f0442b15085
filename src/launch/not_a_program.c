/* A shell would only say "not found". Whoever is new to whywait has usually typed something
 * sensible: a trace, a source file, or a program in this folder. */
#include "launch/not_a_program.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "load/import.h"
#include "load/load.h"

static bool is_trace(const char *path)
{
    if (is_regular_file(path))
        return import_format(path) != FORMAT_NONE;

    texts files = {0};
    struct error ignored;
    bool has_traces = load_expand(path, &files, &ignored) && is_regular_file(files.at[0]);

    texts_free(&files);
    return has_traces;
}

static bool is_source(const char *path)
{
    const char *const *suffixes = LIST(".cu", ".c", ".cc", ".cpp", ".cuf", ".f90", ".F90");

    for (; *suffixes; suffixes++)
        if (ends_with(path, *suffixes))
            return true;
    return false;
}

/* This and the next return an allocated text, or NULL. `quoted` is the word for a shell. */
static char *advice_on_file(const char *path, const char *quoted)
{
    if (is_trace(path))
        return xasprintf("it is a trace; to read it, run: whywait report %s", quoted);
    if (!is_regular_file(path))
        return NULL;

    if (is_source(path))
        return xstrdup("it is source code; compile it with -g, and give whywait the program");
    if (ends_with(path, ".ipynb"))
        return xstrdup("it is a notebook; run whywait jupyter lab, and put %%whywait above a cell");

    if (access(path, X_OK) != 0)
        return xasprintf("it is not executable; name its interpreter first, or run: chmod +x %s",
                         quoted);
    if (!strchr(path, '/'))
        return xasprintf("it is not on PATH; for the one in this folder, write ./%s", quoted);
    return NULL;
}

static char *advice_on_word(const char *word)
{
    if (strchr(word, ' '))
        return xstrdup("give the program and its arguments as separate words, without quotes");
    if (strchr(word, '='))
        return xstrdup("a variable goes before the word whywait, as in NAME=1 whywait ./app");
    if (strcmp(word, "python") == 0)
        return xstrdup("name the script alone, as in whywait train.py, and whywait finds a Python");
    return NULL;
}

void explain_failed_start(const char *word, int exec_errno, struct error *err)
{
    char *quoted = as_shell_word(word);
    char *advice = NULL;

    if (access(word, F_OK) == 0)
        advice = advice_on_file(word, quoted);
    else if (exec_errno == ENOENT)
        advice = advice_on_word(word);

    error_set(err, "cannot run %s: %s", word, advice ? advice : strerror(exec_errno));
    free(advice);
    free(quoted);
}
