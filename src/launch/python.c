/* The Python is the one that the user would get by typing `python`, unless whywait was called from
 * a virtual environment that is not active, as in `.venv/bin/whywait train.py`. */
#include "launch/python.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"

#define ENV_PYTHON "WHYWAIT_PYTHON"

/* pipx and `uv tool` give whywait an environment of its own, without the user's packages. */
static const char *const marks_of_tool_environments[] = {"pipx_metadata.json", "uv-receipt.toml"};

static bool is_executable(const char *path)
{
    return is_regular_file(path) && access(path, X_OK) == 0;
}

static bool has_file(const char *folder, const char *name)
{
    char *path = xasprintf("%s/%s", folder, name);
    bool exists = is_regular_file(path);

    free(path);
    return exists;
}

/* This and the next two return an allocated path, or NULL. */
static char *find_on_path(const char *name)
{
    for (const char *folder = getenv("PATH"); folder && *folder; folder += strspn(folder, ":")) {
        size_t length = strcspn(folder, ":");
        char *path = xasprintf("%.*s/%s", (int)length, folder, name);

        if (is_executable(path))
            return path;
        free(path);
        folder += length;
    }
    return NULL;
}

static char *python_in(const char *environment)
{
    if (!environment || !has_file(environment, "bin/python"))
        return NULL;
    return xasprintf("%s/bin/python", environment);
}

static char *python_beside_whywait(void)
{
    char root[PATH_MAX];
    if (!realpath("/proc/self/exe", root) || !ends_with(root, "/bin/whywait"))
        return NULL;
    root[strlen(root) - strlen("/bin/whywait")] = '\0';

    for (size_t i = 0; i < COUNT_OF(marks_of_tool_environments); i++)
        if (has_file(root, marks_of_tool_environments[i]))
            return NULL;

    if (!has_file(root, "pyvenv.cfg"))
        return NULL;
    return python_in(root);
}

const char *python_of_environment(void)
{
    static char *python;

    const char *chosen = getenv(ENV_PYTHON);
    if (chosen && *chosen)
        return chosen;

    if (!python)
        python = python_beside_whywait();
    if (!python)
        python = python_in(getenv("VIRTUAL_ENV"));
    if (!python)
        python = find_on_path("python");
    if (!python)
        python = find_on_path("python3");
    return python;
}

static bool names_its_interpreter(const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return false;

    char start[2];
    bool has_line = fread(start, sizeof start, 1, file) == 1 && memcmp(start, "#!", 2) == 0;
    fclose(file);
    return has_line;
}

/* Whether a shell would run it, as it does `./train.py` with a #! line. */
static bool runs_by_itself(const char *script)
{
    if (strchr(script, '/'))
        return is_executable(script) && names_its_interpreter(script);

    char *on_path = find_on_path(script);
    bool is_found = on_path != NULL;
    free(on_path);
    return is_found;
}

static bool needs_python(const char *program)
{
    if (strcmp(program, PYTHON_MODULE_OPTION) == 0)
        return true;
    return ends_with(program, ".py") && is_regular_file(program) && !runs_by_itself(program);
}

bool python_complete_command(word_list *command, struct error *err)
{
    const char *program = command->at[0];
    if (!needs_python(program))
        return true;

    if (strcmp(program, PYTHON_MODULE_OPTION) == 0 && !command->at[1])
        return fail(err, PYTHON_MODULE_OPTION " needs a module, as in whywait -m pytest");

    const char *python = python_of_environment();
    if (!python)
        return fail(err,
                    "%s needs a Python, and there is none on PATH; activate your environment, or "
                    "name its Python first",
                    program);

    VEC_PUSH(command, NULL);
    memmove(command->at + 1, command->at, (command->count - 1) * sizeof *command->at);
    command->at[0] = python;
    return true;
}
