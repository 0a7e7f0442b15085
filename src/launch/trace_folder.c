/* A folder is claimed by mkdir(), so two runs that start at once get different numbers. */
#include "launch/trace_folder.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/path.h"
#include "base/process.h"
#include "wire/trace_format.h"

/* A program's name is cut off here, so that the folder's name stays below NAME_MAX. */
enum { MAX_PROGRAM_LENGTH = 100 };

/* As `mkdir -p`, but true only if the last folder is new. If not, errno says why. */
static bool make_with_parents(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }

    return mkdir(path, 0777) == 0;
}

static bool make_numbered(char **path, const char *program)
{
    for (unsigned number = 1;; number++) {
        set_text(path, "whywait.%.*s.%u", MAX_PROGRAM_LENGTH, program, number);

        if (mkdir(*path, 0777) == 0)
            return true;
        if (errno != EEXIST)
            return false;
    }
}

static char *without_trailing_slashes(const char *path)
{
    size_t length = strlen(path);

    while (length > 1 && path[length - 1] == '/')
        length--;
    return xstrndup(path, length);
}

/* Sets *path. Returns whether the folder is new; if not, errno says why. */
static bool make_folder(char **path, const char *wanted_path, const char *program,
                        const struct rank *rank)
{
    if (wanted_path)
        *path = without_trailing_slashes(wanted_path);
    else if (rank_is_in_job(rank))
        *path = xasprintf("whywait.%.*s.%s", MAX_PROGRAM_LENGTH, program, rank->job_id);
    else
        return make_numbered(path, program);

    return make_with_parents(*path);
}

/* Returns 0 or an errno. The "/." makes it fail for a file that is no folder. */
static int write_error_in(const char *path)
{
    char *inside = xasprintf("%s/.", path);
    int error = access(inside, W_OK) == 0 ? 0 : errno;

    free(inside);
    return error;
}

static char *new_run_name(const struct rank *rank)
{
    char stamp[sizeof "YYYYMMDD-HHMMSS"];
    time_t now = time(NULL);
    strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", gmtime(&now));

    /* Ranks on different nodes may have the same pid. */
    char *name = xasprintf("%s-%d", stamp, (int)getpid());
    if (rank_is_in_job(rank))
        append(&name, ".rank%ld", rank->number);
    return name;
}

bool trace_folder_open(struct trace_folder *folder, const char *wanted_path, const char *program,
                       const struct rank *rank, struct error *err)
{
    bool is_new = make_folder(&folder->path, wanted_path, base_name(program), rank);
    int error = errno;

    /* In a job, another rank may be about to write into it. */
    folder->remove_if_empty = is_new && !rank_is_in_job(rank);

    if (is_new || error == EEXIST)
        error = write_error_in(folder->path);
    if (error)
        return fail(err, "cannot write a trace into %s: %s; name another folder with -o",
                    folder->path, strerror(error));

    folder->run_name = new_run_name(rank);
    return true;
}

void trace_folder_close(struct trace_folder *folder)
{
    if (folder->remove_if_empty)
        rmdir(folder->path);

    free(folder->path);
    free(folder->run_name);
}

char *trace_folder_absolute_prefix(const struct trace_folder *folder)
{
    char *prefix = realpath(folder->path, NULL);

    if (!prefix)
        prefix = xstrdup(folder->path);
    append(&prefix, "/%s", folder->run_name);
    return prefix;
}

texts trace_folder_own_recordings(const struct trace_folder *folder)
{
    char *prefix = xasprintf("%s.", folder->run_name);
    texts files = files_in(folder->path, prefix, TRACE_SUFFIX);

    free(prefix);
    return files;
}

uint32_t trace_folder_count_recordings(const struct trace_folder *folder)
{
    texts files = files_in(folder->path, "", TRACE_SUFFIX);
    uint32_t count = files.count;

    texts_free(&files);
    return count;
}

bool is_of_running_process(const char *path)
{
    const char *name = base_name(path);
    const char *suffix = strrchr(name, '.');
    const char *pid = suffix ? memrchr(name, '.', (size_t)(suffix - name)) : NULL;

    return pid && process_is_running(strtoll(pid + 1, NULL, 10));
}
