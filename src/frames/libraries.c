/* The list of libraries, and the rules by which a frame is one's. */
#include "frames/libraries.h"

#include <stdlib.h>
#include <string.h>

/* Each is defined in frameworks/. The first that claims a frame has it, so installed packages in
 * general, and the system, come last. */
#define LIBRARIES(X) \
    X(pytorch)       \
    X(torchvision)   \
    X(transformers)  \
    X(cupy)          \
    X(jax)           \
    X(numba)         \
    X(thrust)        \
    X(cub)           \
    X(kokkos)        \
    X(cublas)        \
    X(cusolver)      \
    X(cusparse)      \
    X(cufft)         \
    X(curand)        \
    X(cudnn)         \
    X(nccl)          \
    X(mpi)           \
    X(openacc)       \
    X(openmp)        \
    X(cuda_fortran)  \
    X(cuda)          \
    X(python)        \
    X(system)

#define AS_DECLARATION(name) extern const struct library name##_library;
#define AS_ADDRESS(name) &name##_library,
LIBRARIES(AS_DECLARATION)
static const struct library *const libraries[] = {LIBRARIES(AS_ADDRESS)};

/* A namespace or a reserved name is proof of whose a function is. A plain prefix is not, since
 * users write functions such as cublasCheck(); it counts only for a C function without a source. */
static bool has_prefix_of(const struct library *library, const char *function, bool has_source)
{
    for (const char *const *prefix = library->functions; prefix && *prefix; prefix++) {
        if (!starts_with(function, *prefix))
            continue;

        bool is_proof = **prefix == '_' || strchr(*prefix, ':');
        if (is_proof || (!has_source && !strstr(function, "::")))
            return true;
    }
    return false;
}

const struct library *library_of(const char *module, const char *function, const char *file)
{
    const char *module_name = base_name(module);

    for (size_t i = 0; i < COUNT_OF(libraries); i++) {
        const struct library *library = libraries[i];

        /* The module's path counts too: a wheel's debug information names where it was built. */
        if (starts_with_any(module_name, library->modules) || contains_any(file, library->paths) ||
            contains_any(module, library->paths) || has_prefix_of(library, function, *file != '\0'))
            return library;
    }

    if (starts_with_any(module, LIST("/usr/lib/", "/usr/lib64/", "/lib/", "/lib64/")) ||
        strcmp(function, "_start") == 0)
        return &system_library;
    return NULL;
}

const struct library *library_of_import(const char *path)
{
    /* Without its folder, only a well-known name shows that a file is installed. */
    const char *const *well_known =
        LIST("torch/", "torchvision/", "torchaudio/", "triton/", "transformers/", "accelerate/",
             "lightning/", "numpy/", "tqdm/", "pytorch_lightning/", "deepspeed/",
             "multiprocessing/", "concurrent/", "importlib/", "logging/", "threading.py",
             "contextlib.py", "functools.py", "runpy.py", "typing.py", "queue.py");

    if (!starts_with_any(path, well_known))
        return NULL;

    char *installed = xasprintf("site-packages/%s", path);
    const struct library *library = library_of("", "", installed);
    free(installed);
    return library;
}

const char *library_advice(const struct library *library, enum topic topic, struct stack_part route)
{
    if (!library || !library->advice)
        return NULL;

    for (const struct advice *row = library->advice; row->fix; row++)
        if (row->topics & topic && (!row->through || passes_through(route, row->through)))
            return row->fix;
    return NULL;
}

enum activity_kind library_activity(const char *module, const char *function, const char *file,
                                    const struct library **library)
{
    const char *module_name = base_name(module);

    for (size_t i = 0; i < COUNT_OF(libraries); i++) {
        for (enum activity_kind kind = 0; kind < ACTIVITY_COUNT; kind++) {
            const char *const *marks = libraries[i]->activities[kind];

            if (marks && (contains_any(function, marks) || contains_any(file, marks) ||
                          contains_any(module_name, marks))) {
                *library = libraries[i];
                return kind;
            }
        }
    }
    return ACTIVITY_NONE;
}

bool is_library_wrapper(const char *function)
{
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        if (contains_any(function, libraries[i]->wrappers))
            return true;
    return false;
}

bool is_inserted_call(struct stack_part route)
{
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        if (libraries[i]->inserts_calls && passes_through(route, libraries[i]->inserts_calls))
            return true;
    return false;
}
