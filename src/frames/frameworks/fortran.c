/* Fortran, and CUDA Fortran's runtime. */
#include "frames/frameworks/fortran.h"

#include <string.h>
#include <strings.h>

static const struct advice advice[] = {
    {TOPIC_COPY, NULL,
     "an assignment such as Xdev = X is a blocking copy: use cudaMemcpyAsync with a pinned array"},
    {0},
};

const struct library cuda_fortran_library = {
    .name = "CUDA Fortran",
    .modules = LIST("libcudafor"),
    .functions = LIST("pgf90_dev_", "__pgi_dev_", "__pgiLaunch"),
    .advice = advice,
};

const struct fortran_advice fortran_advice[] = {
    [FORTRAN_SECTION] =
        {
            .detail = "inferred: this line copies before and after its launch, so an argument is "
                      "a non-contiguous section, passed through a temporary",
            .fix = "pass the whole array with its bounds, or a contiguous section",
        },
    [FORTRAN_DESCRIPTOR] =
        {
            .detail = "inferred: this line allocates, uploads, launches and frees, so the "
                      "compiler passes a descriptor for an assumed-shape argument, a(:)",
            .fix = "declare the kernel's argument as a(*) or a(n)",
        },
    [FORTRAN_ASSIGNMENT] =
        {
            .fix = "an assignment between host and device arrays, as in Xdev = X, is a blocking "
                   "copy: use cudaMemcpyAsync with a pinned array",
        },
};

static bool is_fortran_file(const char *file)
{
    static const char *const suffixes[] = {".f", ".for", ".f90", ".f95", ".f03", ".f08", ".cuf"};
    const char *dot = file ? strrchr(file, '.') : NULL;

    if (!dot)
        return false;

    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (strcasecmp(dot, suffixes[i]) == 0)
            return true;
    return false;
}

bool may_be_cuda_fortran(const struct location *site, const struct library *library)
{
    return is_fortran_file(site->file) && (!library || library == &cuda_fortran_library);
}

bool is_fortran_main(const struct location *where)
{
    return is_fortran_file(where->file) && where->function && strcmp(where->function, "main") == 0;
}

bool is_fortran_assignment(const char *line)
{
    if (!line)
        return false;

    bool has_equals_before_comment = line[strcspn(line, "=!")] == '=';
    bool is_call =
        strcasestr(line, "call ") || strcasestr(line, "memcpy") || strcasestr(line, "memset");

    return has_equals_before_comment && !is_call;
}
