/* The search goes from what the program itself uses, over the user's environment, to the places
 * where installers put CUDA. Each function returns true once the visitor has ended it. */
#include "inject/record/cupti_search.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"
#include "inject/record/modules.h"

static const char *const root_variables[] = {"VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_HOME",
                                             "CUDA_PATH"};

static const char *const usual_roots[] = {
    "/usr/local/cuda", "/usr/local/cuda-*", "/opt/cuda", "/opt/nvidia/hpc_sdk/*/*/cuda/*",
    "/usr/local",
};

static const char *const folders_under_root[] = {
    /* Of toolkits: */
    "lib64",
    "lib",
    "extras/CUPTI/lib64",
    "targets/*/lib",
    /* Of wheels: */
    "../cuda_cupti/lib",
    "lib*/python3*/*-packages/nvidia/cu*/lib",
};

struct search {
    char file_name[NAME_MAX];
    cupti_visitor *visit;
    void *closure;
};

/* The newest version sorts last, so it goes backwards. */
static bool visit_matches(const struct search *search, const char *pattern)
{
    glob_t matches;
    bool is_over = false;

    if (glob(pattern, 0, NULL, &matches) == 0) {
        for (size_t i = matches.gl_pathc; i > 0 && !is_over; i--)
            is_over = search->visit(matches.gl_pathv[i - 1], search->closure);
    }

    globfree(&matches);
    return is_over;
}

/* The first `length` bytes of `root` are a pattern for glob(). */
static bool search_under_part(const struct search *search, const char *root, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(folders_under_root); i++) {
        char pattern[PATH_MAX];
        snprintf(pattern, sizeof pattern, "%.*s/%s/%s", (int)length, root, folders_under_root[i],
                 search->file_name);

        if (visit_matches(search, pattern))
            return true;
    }
    return false;
}

static bool search_under(const struct search *search, const char *root)
{
    return root && search_under_part(search, root, strlen(root));
}

/* Searches under the parent of an absolute folder, such as /opt/cuda/bin or /opt/cuda/lib. */
static bool search_beside(const struct search *search, const char *folder, size_t length)
{
    const char *slash = memrchr(folder, '/', length);
    if (!slash || folder[0] != '/')
        return false;

    return search_under_part(search, folder, (size_t)(slash - folder));
}

static bool search_beside_runtime(const struct search *search)
{
    const char *runtime = module_named("libcudart.so");
    if (!runtime)
        return false;

    return search_beside(search, runtime, (size_t)(strrchr(runtime, '/') - runtime));
}

static bool search_beside_path(const struct search *search)
{
    const char *folder = getenv("PATH");

    while (folder && *folder) {
        size_t length = strcspn(folder, ":");
        if (search_beside(search, folder, length))
            return true;

        folder += length;
        folder += strspn(folder, ":");
    }
    return false;
}

/* Where `pip install --user` puts wheels. */
static bool search_home(const struct search *search)
{
    const char *home = getenv("HOME");
    if (!home)
        home = "";

    char root[PATH_MAX];
    snprintf(root, sizeof root, "%s/.local", home);
    return search_under(search, root);
}

bool cupti_search(int major, cupti_visitor *visit, void *closure)
{
    struct search search = {.visit = visit, .closure = closure};
    snprintf(search.file_name, sizeof search.file_name, "libcupti.so.%d", major);

    if (search_beside_runtime(&search))
        return true;

    /* A bare name leaves the search to the dynamic loader. */
    if (visit(search.file_name, closure))
        return true;

    for (size_t i = 0; i < COUNT_OF(root_variables); i++) {
        if (search_under(&search, getenv(root_variables[i])))
            return true;
    }

    if (search_beside_path(&search))
        return true;

    for (size_t i = 0; i < COUNT_OF(usual_roots); i++) {
        if (search_under(&search, usual_roots[i]))
            return true;
    }
    return search_home(&search);
}
