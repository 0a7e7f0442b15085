/* The stand-in driver's modules and launches. */
#include <elf.h>

#include "driver.h"

enum { MAX_MODULES = 1 << 16, MAX_FUNCTIONS = 4096, REGISTERS_PER_THREAD = 16 };
enum { MAX_SYMBOLS = 4, MAX_NAME_BYTES = 64, SYMBOL_IS_MANAGED = 4 };

/* What PTX is compiled to here: symbols, but no code and no call graph. */
struct cubin {
    Elf64_Ehdr head;
    Elf64_Shdr sections[3];
    Elf64_Sym symbols[MAX_SYMBOLS];
    char names[MAX_SYMBOLS][MAX_NAME_BYTES];
};

enum { SYMBOLS_SECTION = 1, NAMES_SECTION = 2 };

static void set_symbol(struct cubin *cubin, size_t index, const char *name, Elf64_Sym symbol)
{
    snprintf(cubin->names[index], MAX_NAME_BYTES, "%.*s", (int)strcspn(name, "( \n"), name);
    symbol.st_name = index * MAX_NAME_BYTES;
    cubin->symbols[index] = symbol;
}

/* The symbols are the first kernel, and vprintf and a managed variable if the text has those. */
static struct cubin compile(const char *ptx)
{
    struct cubin cubin = {
        .head = {.e_ident = ELFMAG,
                 .e_machine = EM_CUDA,
                 .e_shoff = offsetof(struct cubin, sections),
                 .e_shentsize = sizeof(Elf64_Shdr),
                 .e_shnum = NAMES_SECTION + 1,
                 .e_shstrndx = NAMES_SECTION},
        .sections[SYMBOLS_SECTION] = {.sh_type = SHT_SYMTAB,
                                      .sh_offset = offsetof(struct cubin, symbols),
                                      .sh_size = sizeof cubin.symbols,
                                      .sh_link = NAMES_SECTION},
        .sections[NAMES_SECTION] = {.sh_type = SHT_STRTAB,
                                    .sh_offset = offsetof(struct cubin, names),
                                    .sh_size = sizeof cubin.names},
    };

    const char *kernel = strstr(ptx, ".entry ");
    if (kernel)
        set_symbol(&cubin, 1, kernel + strlen(".entry "),
                   (Elf64_Sym){.st_info = STT_FUNC, .st_shndx = SHN_ABS});
    if (strstr(ptx, "vprintf"))
        set_symbol(&cubin, 2, "vprintf", (Elf64_Sym){.st_info = STT_FUNC, .st_shndx = SHN_UNDEF});
    if (strstr(ptx, ".managed"))
        set_symbol(&cubin, 3, "variable",
                   (Elf64_Sym){.st_info = STT_OBJECT, .st_other = SYMBOL_IS_MANAGED});
    return cubin;
}

/* The image must be text. */
static CUresult load(CUmodule *module, const char *image)
{
    static char modules[MAX_MODULES];
    static size_t count;
    if (!image)
        return CUDA_ERROR_INVALID_VALUE;

    struct cubin cubin = compile(image);
    CUpti_ModuleResourceData loaded = {.cubinSize = sizeof cubin, .pCubin = (const char *)&cubin};
    announce(CUPTI_CBID_RESOURCE_MODULE_LOADED, current, &loaded);

    return ANSWER(module, (CUmodule)&modules[count++ % MAX_MODULES]);
}

static CUresult get_function(CUfunction *function, const char *name)
{
    static struct CUfunc_st functions[MAX_FUNCTIONS];
    static size_t count;
    if (count == MAX_FUNCTIONS)
        return CUDA_ERROR_OUT_OF_MEMORY;

    functions[count].name = strdup(name);
    functions[count].max_shared_bytes = MAX_SHARED_BYTES;
    return ANSWER(function, &functions[count++]);
}

static int function_attribute(CUfunction f, CUfunction_attribute which)
{
    switch (which) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
        return MAX_THREADS;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
        return f->max_shared_bytes;
    case CU_FUNC_ATTRIBUTE_NUM_REGS:
        return REGISTERS_PER_THREAD;
    default:
        return 0;
    }
}

#if CUDA_VERSION >= 12040
static CUresult parameter_info(size_t index, size_t *offset, size_t *bytes)
{
    if (index > 0)
        return CUDA_ERROR_INVALID_VALUE;

    *offset = 0;
    return ANSWER(bytes, sizeof(struct task));
}
#endif

static CUresult set_attribute(CUfunction f, CUfunction_attribute which, int value)
{
    if (which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
        f->max_shared_bytes = value;
    return CUDA_SUCCESS;
}

static bool is_valid(CUfunction f, const CUlaunchConfig *c)
{
    uint64_t threads = (uint64_t)c->blockDimX * c->blockDimY * c->blockDimZ;
    bool has_blocks = c->gridDimX && c->gridDimY && c->gridDimZ;

    return has_blocks && threads > 0 && threads <= MAX_THREADS &&
           c->sharedMemBytes <= (unsigned)f->max_shared_bytes;
}

static CUresult launch(CUfunction f, const CUlaunchConfig *c, void **parameters, void **extra,
                       bool per_thread)
{
    if (!f)
        return CUDA_ERROR_INVALID_HANDLE;
    if (!is_valid(f, c))
        return CUDA_ERROR_INVALID_VALUE;

    union activity activity = {.kernel = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                          .name = f->name,
                                          .registersPerThread = REGISTERS_PER_THREAD,
                                          .gridX = c->gridDimX,
                                          .gridY = c->gridDimY,
                                          .gridZ = c->gridDimZ,
                                          .blockX = c->blockDimX,
                                          .blockY = c->blockDimY,
                                          .blockZ = c->blockDimZ,
                                          .dynamicSharedMemory = c->sharedMemBytes}};
    struct op op = {0};
    if (parameters)
        op.task = *(struct task *)parameters[0];
    else if (extra)
        op.task = *(struct task *)extra[1];

    CUstream stream = stream_of(c->hStream, per_thread);
    submit(stream, op, &activity);

    if (setting("CUDA_LAUNCH_BLOCKING", 0))
        return wait_for_stream(stream);
    return CUDA_SUCCESS;
}

/* clang-format off */
API(cuModuleLoadData, CONTEXT, (CUmodule *module, const void *image), (module, image),
    load(module, image))
API(cuModuleUnload, CONTEXT, (CUmodule hmod), (hmod), wait_for_context(current))
API(cuModuleGetFunction, CONTEXT, (CUfunction *hfunc, CUmodule hmod, const char *name),
    (hfunc, hmod, name), get_function(hfunc, name))
API(cuFuncGetName, CONTEXT, (const char **name, CUfunction hfunc), (name, hfunc),
    ANSWER(name, hfunc->name))
API(cuFuncGetAttribute, CONTEXT, (int *pi, CUfunction_attribute attrib, CUfunction hfunc),
    (pi, attrib, hfunc), ANSWER(pi, function_attribute(hfunc, attrib)))
API(cuFuncSetAttribute, CONTEXT, (CUfunction hfunc, CUfunction_attribute attrib, int value),
    (hfunc, attrib, value), set_attribute(hfunc, attrib, value))
#if CUDA_VERSION >= 12040
API(cuFuncGetParamInfo, CONTEXT, (CUfunction func, size_t index, size_t *offset, size_t *bytes),
    (func, index, offset, bytes), parameter_info(index, offset, bytes))
#endif
LAUNCHES(cuLaunchKernel,
    (CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ, unsigned blockDimX,
     unsigned blockDimY, unsigned blockDimZ, unsigned sharedMemBytes, CUstream hStream,
     void **kernelParams, void **extra),
    (f, gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes, hStream,
     kernelParams, extra),
    launch(f, &(CUlaunchConfig){gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ,
                                sharedMemBytes, hStream, NULL, 0}, kernelParams, extra, per_thread))
LAUNCHES(cuLaunchKernelEx,
    (const CUlaunchConfig *config, CUfunction f, void **kernelParams, void **extra),
    (config, f, kernelParams, extra), launch(f, config, kernelParams, extra, per_thread))
TWINS(cuLaunchHostFunc, _ptsz, (CUstream hStream, CUhostFn fn, void *userData),
    (hStream, fn, userData),
    submit(STREAM, (struct op){.function = fn, .argument = userData}, NULL))
/* clang-format on */
