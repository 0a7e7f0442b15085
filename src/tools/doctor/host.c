/* The checks on what the recorder needs to name the host's lines. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "tools/doctor/checks.h"
#include "wire/python_versions.h"

/* Native code that computes is sampled by timers that are safe only from this kernel on. */
#define OLDEST_KERNEL_FOR_TICKS "5.10"

/* It runs under Python 2 as well, and prints "CPython 3.12.1". */
#define ASK_VERSION \
    "import platform as p; print(p.python_implementation() + \" \" + p.python_version())"

#define GET_A_PYTHON \
    "`uv venv --python 3.12`, or `conda create -n train -c conda-forge python=3.12`"

enum { VERSION_BYTES = 64 };

static bool ask_version(const char *python, char version[VERSION_BYTES])
{
    char *program = as_shell_word(python);
    char *command = xasprintf("%s -Ec '" ASK_VERSION "' 2>/dev/null </dev/null", program);

    FILE *answer = popen(command, "re"); /* NOLINT(cert-env33-c): the one word is quoted */
    bool has_answered = answer && fgets(version, VERSION_BYTES, answer);
    if (answer)
        pclose(answer);

    if (has_answered)
        version[strcspn(version, "\n")] = '\0';
    free(command);
    free(program);
    return has_answered;
}

static bool has_readable_frames(const char *version)
{
    static const char start[] = "CPython 3.";
    if (!starts_with(version, start))
        return false;

    long minor = strtol(version + strlen(start), NULL, 10);
    return minor >= OLDEST_PYTHON_MINOR && minor <= NEWEST_PYTHON_MINOR;
}

struct verdict check_python(struct machine *machine)
{
    if (!machine->python)
        return (struct verdict){HEALTH_OK, xstrdup("none; compiled programs need none"), NULL};

    char version[VERSION_BYTES];
    if (!ask_version(machine->python, version))
        return (struct verdict){HEALTH_LIMITED, xasprintf("%s does not run", machine->python),
                                xstrdup("activate your environment, or make one: " GET_A_PYTHON)};

    struct verdict verdict = {.found = xasprintf("%s, %s", version, machine->python)};
    if (!has_readable_frames(version)) {
        verdict.health = HEALTH_LIMITED;
        append(&verdict.found, ": reports name Python's lines only under CPython " PYTHON_VERSIONS);
        verdict.remedy = xstrdup(GET_A_PYTHON);
    }
    return verdict;
}

static bool can_read_own_memory(void)
{
    char original = 1, copy = 0;
    struct iovec from = {&original, 1}, to = {&copy, 1};

    return process_vm_readv(getpid(), &to, 1, &from, 1, 0) == 1;
}

static bool can_read_own_system_call(void)
{
    FILE *file = fopen("/proc/self/syscall", "re");
    if (!file)
        return false;

    bool is_readable = fgetc(file) != EOF;
    fclose(file);
    return is_readable;
}

static bool has_safe_timers(void)
{
    struct utsname system;

    return uname(&system) == 0 && strcmp(system.machine, "x86_64") == 0 &&
           strverscmp(system.release, OLDEST_KERNEL_FOR_TICKS) >= 0;
}

struct verdict check_sampling(struct machine *machine)
{
    (void)machine;

    if (!can_read_own_memory())
        return (struct verdict){
            HEALTH_LIMITED, xstrdup("process_vm_readv() is refused, so idle time gets no lines"),
            xstrdup("start the container with `--cap-add SYS_PTRACE`")};

    if (!can_read_own_system_call())
        return (struct verdict){
            HEALTH_LIMITED,
            xstrdup("/proc/self/syscall is hidden, so reports do not say what a thread slept in"),
            xstrdup("in a sandbox such as gVisor, use `docker run --runtime runc` instead")};

    if (!has_safe_timers())
        return (struct verdict){
            HEALTH_LIMITED, xstrdup("Python gets lines, but compiled code that computes gets none"),
            xstrdup("that takes Linux " OLDEST_KERNEL_FOR_TICKS " or later on x86-64")};

    return (struct verdict){HEALTH_OK, xstrdup("the host's code can be sampled"), NULL};
}
