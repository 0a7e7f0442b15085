/* Shortens names for reports, in which a kernel's full C++ name would fill the screen. */
#include "symbols/demangle.h"

#include <libiberty/demangle.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

static void drop_decoration(char *name)
{
    static const char anonymous[] = "(anonymous namespace)::";
    char *to = name;
    int depth = 0;
    for (const char *at = name; *at; at++) {
        if (starts_with(at, anonymous))
            at += sizeof anonymous - 2;
        else if (*at == '<' || *at == '(' || *at == '[')
            depth++;
        else if (depth && (*at == '>' || *at == ')' || *at == ']'))
            depth--;
        else if (!depth && *at == ' ' && !starts_with(at, " const") && at[1] != '[')
            to = name; /* what came before was the return type */
        else if (!depth && starts_with(at, " const"))
            at += strlen(" const") - 1;
        else if (!depth && *at != ' ')
            *to++ = *at;
    }
    *to = '\0';
}

char *plain_name(const char *name)
{
    const char *procedure = starts_with(name, "__") ? strstr(name, "_MOD_") : NULL;
    if (procedure && procedure > name + 2)
        return xasprintf("%.*s::%s", (int)(procedure - name - 2), name + 2, procedure + 5);
    if (strcmp(name, "MAIN__") == 0)
        return xstrdup("main program");
    char *plain = starts_with(name, "_Z") ? cplus_demangle_v3(name, DMGL_ANSI) : NULL;
    if (!plain)
        plain = xstrdup(name);
    if (strpbrk(plain, "<(") && plain[0] != '<')
        drop_decoration(plain);
    if (!*plain) {
        free(plain);
        plain = xstrdup(name);
    }
    return plain;
}
