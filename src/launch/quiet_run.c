/* The output goes to a file and is hashed afterwards, so that reading it is no part of the time. */
#include "launch/quiet_run.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "launch/child.h"

enum { STANDARD_FD_COUNT = 3 };

bool quiet_command_ignore(struct quiet_command *command, const char *pattern)
{
    int flags = REG_EXTENDED | REG_NOSUB | REG_NEWLINE;

    command->ignores_lines = regcomp(&command->ignored_lines, pattern, flags) == 0;
    return command->ignores_lines;
}

void quiet_command_free(struct quiet_command *command)
{
    if (command->ignores_lines)
        regfree(&command->ignored_lines);
}

/* The program inherits our descriptors, so ours are redirected while it runs. */
static bool run_redirected(const struct quiet_command *command, int output_fd, struct run_end *end,
                           struct error *err)
{
    int null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (null_fd < 0)
        return fail(err, "cannot open /dev/null: %s", strerror(errno));

    const int targets[STANDARD_FD_COUNT] = {
        [STDIN_FILENO] = null_fd,
        [STDOUT_FILENO] = output_fd,
        [STDERR_FILENO] = null_fd,
    };
    int saved[STANDARD_FD_COUNT];

    fflush(NULL);
    for (int fd = 0; fd < STANDARD_FD_COUNT; fd++) {
        saved[fd] = fcntl(fd, F_DUPFD_CLOEXEC, STANDARD_FD_COUNT);
        dup2(targets[fd], fd);
    }

    bool ok = child_run(command->argv, command->timeout_s, end, err);

    for (int fd = 0; fd < STANDARD_FD_COUNT; fd++) {
        dup2(saved[fd], fd);
        close(saved[fd]);
    }
    close(null_fd);
    return ok;
}

static uint64_t hash_output(const struct quiet_command *command, FILE *output)
{
    uint64_t hash = 0;
    char *line = NULL;
    size_t room = 0;

    rewind(output);
    for (;;) {
        ssize_t bytes = getline(&line, &room, output);
        if (bytes <= 0)
            break;

        if (command->ignores_lines && regexec(&command->ignored_lines, line, 0, NULL, 0) == 0)
            continue;
        hash = hash_bytes(hash, line, (size_t)bytes);
    }

    free(line);
    return hash;
}

static bool run_into(const struct quiet_command *command, FILE *output, struct quiet_result *result,
                     struct error *err)
{
    int64_t start_ns = monotonic_ns();

    if (!run_redirected(command, fileno(output), &result->end, err))
        return false;
    if (result->end.timed_out)
        return fail(err, "%s did not end within --timeout", command->argv[0]);
    if (is_stop_request(result->end.signal))
        return fail(err, "%s was stopped", command->argv[0]);

    result->wall_ns = result->end.at_ns - start_ns;
    result->output_hash = hash_output(command, output);
    return true;
}

bool quiet_run(const struct quiet_command *command, struct quiet_result *result, struct error *err)
{
    FILE *output = tmpfile();
    if (!output)
        return fail(err, "cannot create a file for the program's output: %s", strerror(errno));
    fcntl(fileno(output), F_SETFD, FD_CLOEXEC);

    bool ok = run_into(command, output, result, err);
    fclose(output);
    return ok;
}
