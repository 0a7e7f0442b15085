/* A .nsys-rep has no published format, so the user's own nsys turns it into SQLite. That happens
 * in a scratch folder: the report's may be read-only, and is not ours to write to. */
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
#include "load/nsys/nsys.h"

struct job {
    const char *path; /* as the user gave it */
    char *report, *export, *log;
};

/* nsys goes by a file's extension, and cannot unpack one. */
static bool place_report(struct input *in, const char *place, struct error *err)
{
    char *original = in->is_plain_file ? realpath(in->path, NULL) : NULL;
    bool linked = original && symlink(original, place) == 0;
    free(original);
    if (linked)
        return true;
    int fd = open(place, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return fail(err, "%s: cannot write %s: %s", in->path, place, strerror(errno));
    bool ok = input_copy(in, fd, err);
    close(fd);
    return ok;
}

/* 0, or why it did not start. */
static int start_nsys(const struct job *job, pid_t *child)
{
    const char *words[] = {"nsys",     "export",    "--type",    "sqlite",
                           "--output", job->export, job->report, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, job->log, O_WRONLY | O_CREAT, 0600);
    int error = posix_spawnp(child, words[0], &actions, NULL, (char *const *)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static bool ends_well(const struct job *job, pid_t child)
{
    enum { POLL_US = 20000 };
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        progress_show("waiting for nsys to export", job->path, 0, 0);
        usleep(POLL_US);
    }
    return WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

static void report_failure(const struct job *job, struct error *err)
{
    char said[400] = "";
    FILE *log = fopen(job->log, "re");
    size_t length = log ? fread(said, 1, sizeof said - 1, log) : 0;
    if (log)
        fclose(log);
    while (length && said[length - 1] == '\n')
        said[--length] = '\0';
    for (char *at = said; (at = strchr(at, '\n'));)
        *at = ' ';
    error_set(err, "%s: `nsys export` failed; it must be no older than the report%s%s", job->path,
              length ? ". It said: " : "", said);
}

static void report_no_nsys(const struct job *job, int error, struct error *err)
{
    char *word = as_shell_word(job->path);
    error_set(err,
              "%s: this is an Nsight Systems report, which only nsys can read, and nsys %s%s. "
              "Run `nsys export --type sqlite %s` and give whywait the .sqlite file",
              job->path, error == ENOENT ? "is not on PATH" : "does not start: ",
              error == ENOENT ? "" : strerror(error), word);
    free(word);
}

static int run_export(const struct job *job, struct error *err)
{
    pid_t child;
    int error = start_nsys(job, &child);
    if (error) {
        report_no_nsys(job, error, err);
        return -1;
    }
    int fd = ends_well(job, child) ? open(job->export, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        report_failure(job, err);
    return fd;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

int nsys_export(struct input *report, struct error *err)
{
    enum { OPEN_FOLDERS = 4 };
    char *folder = xasprintf("%s/whywait.XXXXXX", scratch_folder());
    if (!mkdtemp(folder)) {
        error_set(err, "%s: cannot export it into %s: %s; set TMPDIR to another folder",
                  report->path, scratch_folder(), strerror(errno));
        free(folder);
        return -1;
    }
    const char *extension = strstr(base_name(report->path), ".qdrep") ? "qdrep" : "nsys-rep";
    struct job job = {report->path, xasprintf("%s/report.%s", folder, extension),
                      xasprintf("%s/report.sqlite", folder), xasprintf("%s/log", folder)};
    int fd = place_report(report, job.report, err) ? run_export(&job, err) : -1;
    nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    free(job.report);
    free(job.export);
    free(job.log);
    free(folder);
    return fd;
}
