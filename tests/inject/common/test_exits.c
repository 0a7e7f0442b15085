/* Each way out of a process tells the handler once, and then does what it was asked to. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/macros.h"
#include "inject/common/exits.h"
#include "unit.h"

enum { STATUS = 7 };

static int reports; /* the pipe to the test */

static void report(enum exit_kind kind, const char *call)
{
    dprintf(reports, "%d %s;", kind, call);
    errno = EDOM;
}

/* The shell exits with STATUS only if it got its last argument and its environment. */
static void exec_by(const char *way)
{
    char *argv[] = {strdup("sh"), strdup("-c"), strdup("exit $(($0 + GIVEN))"), strdup("4"), NULL};
    char *envp[] = {strdup("GIVEN=3"), NULL};

    /* Only the forms that take no environment may depend on ours. */
    if (!strchr(way + strlen("exec"), 'e'))
        putenv(envp[0]);

    if (strcmp(way, "execv") == 0)
        execv("/bin/sh", argv);
    else if (strcmp(way, "execvp") == 0)
        execvp("sh", argv);
    else if (strcmp(way, "execve") == 0)
        execve("/bin/sh", argv, envp);
    else if (strcmp(way, "execvpe") == 0)
        execvpe("sh", argv, envp);
    else if (strcmp(way, "fexecve") == 0)
        fexecve(open("/bin/sh", O_RDONLY), argv, envp);
    else if (strcmp(way, "execl") == 0)
        execl("/bin/sh", argv[0], argv[1], argv[2], argv[3], NULL);
    else if (strcmp(way, "execlp") == 0)
        execlp("sh", argv[0], argv[1], argv[2], argv[3], NULL);
    else if (strcmp(way, "execle") == 0)
        execle("/bin/sh", argv[0], argv[1], argv[2], argv[3], NULL, envp);
    abort();
}

static void end_by(const char *way)
{
    if (strcmp(way, "exit") == 0)
        exit(STATUS);
    if (strcmp(way, "quick_exit") == 0)
        quick_exit(STATUS);
    if (strcmp(way, "_Exit") == 0)
        _Exit(STATUS);
    _exit(STATUS);
}

static void end_after_a_child(const char *way)
{
    if (fork() == 0)
        end_by(way);

    wait(NULL);
    end_by(way);
}

/* Runs `program` in a watched process, which must report exactly one call and exit with STATUS. */
static void expect(void (*program)(const char *), const char *way, enum exit_kind kind,
                   const char *call)
{
    int ends[2];
    assert_int_equal(pipe2(ends, O_CLOEXEC), 0);

    fflush(NULL);
    if (fork() == 0) {
        reports = ends[1];
        exits_watch(report);
        exits_watch(report);
        program(way);
    }

    int status = 0;
    close(ends[1]);
    wait(&status);
    assert_int_equal(WEXITSTATUS(status), STATUS);

    char expected[64];
    char reported[64] = "";
    snprintf(expected, sizeof expected, "%d %s;", kind, call);
    assert_true(read(ends[0], reported, sizeof reported - 1) > 0);
    assert_string_equal(reported, expected);
    close(ends[0]);
}

TEST(every_exit_is_announced_once)
{
    expect(end_by, "exit", EXIT_WITH_HANDLERS, "exit");
    expect(end_by, "quick_exit", EXIT_WITH_HANDLERS, "exit");
    expect(end_by, "_exit", EXIT_AT_ONCE, "_exit");
    expect(end_by, "_Exit", EXIT_AT_ONCE, "_Exit");
}

TEST(every_exec_is_announced_once_and_keeps_its_arguments)
{
    static const char *const ways[] = {"execv",   "execvp", "execve", "execvpe",
                                       "fexecve", "execl",  "execlp", "execle"};

    for (size_t i = 0; i < COUNT_OF(ways); i++)
        expect(exec_by, ways[i], EXIT_BY_EXEC, ways[i]);
}

TEST(the_child_of_a_fork_announces_nothing)
{
    expect(end_after_a_child, "exit", EXIT_WITH_HANDLERS, "exit");
    expect(end_after_a_child, "_exit", EXIT_AT_ONCE, "_exit");
}

TEST(an_exec_that_fails_returns_its_error)
{
    assert_int_equal(execl("/no/such/program", "program", NULL), -1);
    assert_int_equal(errno, ENOENT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_exit_is_announced_once),
        cmocka_unit_test(every_exec_is_announced_once_and_keeps_its_arguments),
        cmocka_unit_test(the_child_of_a_fork_announces_nothing),
        cmocka_unit_test(an_exec_that_fails_returns_its_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
