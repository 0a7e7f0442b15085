/* A .nsys-rep has no published format, so the user's own nsys turns it into SQLite. That happens
 * in a scratch folder, which is gone afterwards: the report's folder is not ours to write to. */
#include "load/nsys/export.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/progress.h"
#include "base/text.h"

enum { POLL_INTERVAL_US = 20000 };
/* How much of what nsys printed goes into our error. */
enum { QUOTED_LOG_BYTES = 400 };
/* For nftw(): the depth to which it keeps folders open. */
enum { MAX_OPEN_FOLDERS = 4 };

struct export_paths {
    const char *original; /* as the user gave it */

    /* In the scratch folder: */
    char *report;
    char *sqlite;
    char *log;
};

static bool link_report(const struct input *report, const char *link)
{
    if (!report->is_plain_file)
        return false;
    char *target = realpath(report->path, NULL);
    if (!target)
        return false;

    bool linked = symlink(target, link) == 0;
    free(target);
    return linked;
}

/* nsys goes by a file's extension and cannot read gzip or a pipe, so it is given a link or a copy
 * under a name that it accepts. */
static bool stage_report(struct input *report, const char *staged, struct error *err)
{
    if (link_report(report, staged))
        return true;

    int fd = open(staged, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return fail(err, "%s: cannot write %s: %s", report->path, staged, strerror(errno));

    bool copied = input_copy(report, fd, err);
    close(fd);
    return copied;
}

/* Returns 0 or an errno. */
static int spawn_nsys(const struct export_paths *paths, pid_t *child)
{
    const char *argv[] = {
        "nsys", "export", "--type", "sqlite", "--output", paths->sqlite, paths->report, NULL,
    };

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, paths->log, O_WRONLY | O_CREAT, 0600);

    int error = posix_spawnp(child, argv[0], &actions, NULL, (char *const *)argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

/* Polls, so that the progress line can appear. Returns whether nsys succeeded. */
static bool wait_for_nsys(const struct export_paths *paths, pid_t child)
{
    int status = 0;

    while (waitpid(child, &status, WNOHANG) == 0) {
        progress_show("waiting for nsys to export", paths->original, 0, 0);
        usleep(POLL_INTERVAL_US);
    }
    return WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

/* Reads the start of a file as a single line, which is empty if the file is. */
static void read_as_one_line(const char *path, char *line, size_t room)
{
    size_t length = 0;
    FILE *file = fopen(path, "re");
    if (file) {
        length = fread(line, 1, room - 1, file);
        fclose(file);
    }

    while (length && line[length - 1] == '\n')
        length--;
    line[length] = '\0';

    for (size_t i = 0; i < length; i++)
        if (line[i] == '\n')
            line[i] = ' ';
}

static void explain_failed_export(const struct export_paths *paths, struct error *err)
{
    char log[QUOTED_LOG_BYTES];
    read_as_one_line(paths->log, log, sizeof log);

    error_set(err, "%s: `nsys export` failed; it must be no older than the report",
              paths->original);
    if (log[0])
        error_set(err, "%s. It said: %s", err->text, log);
}

static void explain_missing_nsys(const struct export_paths *paths, int error, struct error *err)
{
    char *reason = error == ENOENT ? xstrdup("is not on PATH")
                                   : xasprintf("does not start: %s", strerror(error));
    char *word = as_shell_word(paths->original);

    error_set(err,
              "%s: this is an Nsight Systems report, which only nsys can read, and nsys %s. "
              "Run `nsys export --type sqlite %s` and give whywait the .sqlite file",
              paths->original, reason, word);

    free(reason);
    free(word);
}

static int run_nsys(const struct export_paths *paths, struct error *err)
{
    pid_t child;
    int error = spawn_nsys(paths, &child);
    if (error) {
        explain_missing_nsys(paths, error, err);
        return -1;
    }

    int fd = -1;
    if (wait_for_nsys(paths, child))
        fd = open(paths->sqlite, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        explain_failed_export(paths, err);
    return fd;
}

static int export_in_folder(struct input *report, const char *folder, struct error *err)
{
    /* Older versions of nsys wrote .qdrep files. */
    const char *extension = strstr(base_name(report->path), ".qdrep") ? "qdrep" : "nsys-rep";
    struct export_paths paths = {
        .original = report->path,
        .report = xasprintf("%s/report.%s", folder, extension),
        .sqlite = xasprintf("%s/report.sqlite", folder),
        .log = xasprintf("%s/log", folder),
    };

    int fd = -1;
    if (stage_report(report, paths.report, err))
        fd = run_nsys(&paths, err);

    free(paths.report);
    free(paths.sqlite);
    free(paths.log);
    return fd;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status;
    (void)type;
    (void)walk;
    return remove(path);
}

int nsys_export(struct input *report, struct error *err)
{
    char *folder = xasprintf("%s/whywait.XXXXXX", scratch_folder());
    int fd = -1;

    if (mkdtemp(folder)) {
        fd = export_in_folder(report, folder, err);
        nftw(folder, remove_entry, MAX_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    } else {
        error_set(err, "%s: cannot export it into %s: %s; set TMPDIR to another folder",
                  report->path, scratch_folder(), strerror(errno));
    }

    free(folder);
    return fd;
}
