/* Shortens names for reports, in which a kernel's full C++ name would fill the screen. */
#include "symbols/demangle.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* The length of what an operator's name holds beyond letters: "()", "<<=" or " float". */
static size_t operator_length(const char *at)
{
    if (starts_with(at, "()") || starts_with(at, "[]"))
        return 2;
    return *at == ' ' ? strcspn(at, "(<") : strspn(at, "<>=!+-*/%&|^~,");
}

static bool follows_operator(const char *name, const char *at)
{
    static const char word[] = "operator";
    const char *start = at - (sizeof word - 1);
    return at - name >= (ptrdiff_t)sizeof word - 1 && starts_with(start, word) &&
           (start == name || start[-1] == ':');
}

/* The length of what is to be left out here, beside brackets. */
static size_t noise_length(const char *at)
{
    static const char *const noise[] = {"(anonymous namespace)::", " &&", " &"};
    for (size_t i = 0; i < ARRAY_SIZE(noise); i++)
        if (starts_with(at, noise[i]))
            return strlen(noise[i]);
    if (starts_with(at, " const") && !isalnum((unsigned char)at[6]) && at[6] != '_')
        return strlen(" const");
    /* Inline namespaces that hold a version and a list of architectures: */
    bool is_versioned = (starts_with(at, "::THRUST_") && isdigit((unsigned char)at[9])) ||
                        (starts_with(at, "::CUB_") && isdigit((unsigned char)at[6]));
    return is_versioned ? 2 + strcspn(at + 2, ":") : 0;
}

static void drop_decoration(char *name)
{
    char *to = name;
    int depth = 0;
    for (const char *at = name; *at;) {
        size_t kept = !depth && follows_operator(name, to) ? operator_length(at) : 0;
        if (kept) {
            to = (char *)memmove(to, at, kept) + kept;
            at += kept;
            continue;
        }
        if (noise_length(at)) {
            at += noise_length(at);
            continue;
        }
        if (*at == '<' || *at == '(' || *at == '[')
            depth++;
        else if (depth && (*at == '>' || *at == ')' || *at == ']'))
            depth--;
        else if (!depth && *at == ' ' && at[1] != '[' && at[1] != '<')
            to = name; /* what came before was the return type */
        else if (!depth && *at != ' ')
            *to++ = *at;
        at++;
    }
    *to = '\0';
}

/* A region that GCC outlined, or a function that it cloned, goes by its origin's name. */
static size_t length_of_origin(const char *name)
{
    static const char *const marks[] = {"$_omp_fn$", "._omp_fn.", ".isra.",    ".constprop.",
                                        ".part.",    ".cold",     ".lto_priv."};
    size_t length = strlen(name);
    for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
        const char *mark = strstr(name, marks[i]);
        if (mark && mark > name && (size_t)(mark - name) < length)
            length = (size_t)(mark - name);
    }
    return length;
}

static char *plain_origin(const char *name)
{
    const char *procedure = starts_with(name, "__") ? strstr(name, "_MOD_") : NULL;
    if (procedure && procedure > name + 2)
        return xasprintf("%.*s::%s", (int)(procedure - name - 2), name + 2, procedure + 5);
    if (strcmp(name, "MAIN__") == 0)
        return xstrdup("main program");
    char *plain = starts_with(name, "_Z") ? cplus_demangle_v3(name, DMGL_ANSI) : NULL;
    if (!plain)
        plain = xstrdup(name);
    if (plain[0] != '<' && (strpbrk(plain, "<(") || strstr(plain, "::")))
        drop_decoration(plain);
    if (!*plain) {
        free(plain);
        plain = xstrdup(name);
    }
    return plain;
}

char *plain_name(const char *name)
{
    char *origin = xstrndup(name, length_of_origin(name)), *plain = plain_origin(origin);
    free(origin);
    return plain;
}
