/* Questions about files and folders. */
#include "base/path.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

texts files_in(const char *folder, const char *prefix, const char *suffix)
{
    const char *slash = ends_with(folder, "/") ? "" : "/";
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, versionsort);
    texts found = {0};

    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        bool is_hidden = *name == '.' && !*prefix;

        if (!is_hidden && starts_with(name, prefix) && ends_with(name, suffix))
            VEC_PUSH(&found, xasprintf("%s%s%s", folder, slash, name));
        free(entries[i]);
    }

    free(entries);
    return found;
}

bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino && (S_ISREG(first.st_mode) || S_ISDIR(first.st_mode));
}

char *folder_of(const char *path)
{
    return xasprintf("%.*s.", (int)(base_name(path) - path), path);
}

bool is_same_place(const char *a, const char *b)
{
    if (!a || !b || strcmp(base_name(a), base_name(b)) != 0)
        return false;
    char *first = folder_of(a), *second = folder_of(b);
    bool same = strcmp(a, b) == 0 || is_same_file(first, second);
    free(first);
    free(second);
    return same;
}
