/* A handle that was not seen being made has unread code. Launches of kernels already found quiet
 * take no lock. */
#include "inject/fix/kernels.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "inject/common/image.h"
#include "inject/fix/driver.h"
#include "inject/fix/hazards.h"
#include "inject/fix/table.h"

struct image {
    const void *unread; /* where the program promises to keep it, until a kernel of it is named */
    struct code code;
    size_t handles;
};

struct handle {
    struct entry address;
    struct image *image;
    CUcontext context; /* with which it dies, or NULL */
    enum fate reason;  /* of a kernel; FATE_REMOVED if it is quiet */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct table handles;
static _Atomic uintptr_t quiet[4096];

static _Atomic uintptr_t *quiet_slot(uintptr_t function)
{
    return &quiet[hash_word(0, function) % COUNT_OF(quiet)];
}

static size_t find_architectures(unsigned *architectures)
{
    int devices = 0;
    size_t count = 0;
    driver.DeviceGetCount(&devices);
    for (CUdevice device = 0; device < devices && device < MAX_GPUS; device++) {
        int major = 0, minor = 0;
        driver.DeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
        driver.DeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
        architectures[count] = major * 10 + minor;
        count += !count || architectures[count - 1] != architectures[count];
    }
    return count;
}

static struct code read_code(const void *data, size_t bytes)
{
    unsigned architectures[MAX_GPUS];
    struct targets targets = {architectures, find_architectures(architectures),
                              getenv("CUDA_FORCE_PTX_JIT") || getenv("CUDA_FORCE_JIT")};
    return image_read(data, bytes, &targets);
}

static void discard(struct handle *handle)
{
    if (!handle)
        return;
    *quiet_slot(handle->address.key) = 0;
    if (--handle->image->handles == 0) {
        free(handle->image->code.printers);
        free(handle->image);
    }
    free(handle);
}

/* Needs the lock. With no image, the handle at word 0 becomes unknown. */
static bool add_handle(const struct call *call, struct handle facts)
{
    facts.address.key = *(uintptr_t *)call->word[0];
    struct handle *handle = facts.image ? malloc(sizeof *handle) : NULL;
    if (handle) {
        *handle = facts;
        handle->image->handles++;
    }
    discard(handle ? table_put(&handles, &handle->address)
                   : table_take(&handles, facts.address.key));
    return handle;
}

static CUcontext current_context(void)
{
    CUcontext context = NULL;
    driver.CtxGetCurrent(&context);
    return context;
}

static void note_managed(const struct call *call)
{
    hazard_from_now_on(FATE_MANAGED);
    gpus_pay(NULL, call->name);
}

static void add_image(const struct call *call, struct image facts)
{
    bool is_module = strncmp(call->name, "cuModule", strlen("cuModule")) == 0;
    struct image *image = malloc(sizeof *image);
    if (image)
        *image = facts;
    pthread_mutex_lock(&lock);
    if (!add_handle(call, (struct handle){.image = image,
                                          .context = is_module ? current_context() : NULL})) {
        free(facts.code.printers);
        free(image);
    }
    pthread_mutex_unlock(&lock);
    if (facts.code.has_managed)
        note_managed(call);
}

CUresult on_load_module(struct call *call)
{
    CUresult result = whywait_forward(call);
    if (result == CUDA_SUCCESS)
        add_image(call, (struct image){.code = read_code((void *)call->word[1], IMAGE_UNBOUNDED)});
    return result;
}

/* Frameworks load hundreds of megabytes that they never launch, and promise to keep them. */
static bool is_preserved(const struct call *call)
{
    const CUlibraryOption *options = (const CUlibraryOption *)call->word[5];
    void *const *values = (void *const *)call->word[6];
    for (unsigned i = 0; i < (unsigned)call->word[7]; i++)
        if (options[i] == CU_LIBRARY_BINARY_IS_PRESERVED && values[i])
            return true;
    return false;
}

CUresult on_load_library(struct call *call)
{
    if (!call->word[5] || !call->word[6] || !is_preserved(call))
        return on_load_module(call);
    CUresult result = whywait_forward(call);
    if (result == CUDA_SUCCESS)
        add_image(call, (struct image){.unread = (void *)call->word[1]});
    return result;
}

static struct code read_file(const char *path)
{
    struct stat facts;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return (struct code){.unread = true};
    void *data = fstat(file, &facts) ? MAP_FAILED
                                     : mmap(NULL, facts.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    if (data == MAP_FAILED)
        return (struct code){.unread = true};
    struct code code = read_code(data, facts.st_size);
    munmap(data, facts.st_size);
    return code;
}

CUresult on_load_file(struct call *call)
{
    CUresult result = whywait_forward(call);
    if (result == CUDA_SUCCESS)
        add_image(call, (struct image){.code = read_file((const char *)call->word[1])});
    return result;
}

static bool drop_if_matching(void *entry, void *closure)
{
    struct handle *handle = entry;
    const struct handle *pattern = closure;
    bool matches =
        pattern->image ? handle->image == pattern->image : handle->context == pattern->context;
    if (matches)
        discard(handle);
    return matches;
}

CUresult on_unload(struct call *call)
{
    gpus_pay(NULL, call->name);
    pthread_mutex_lock(&lock);
    struct handle *module = table_take(&handles, call->word[0]);
    if (module && module->image->handles > 1)
        table_sweep(&handles, drop_if_matching, &(struct handle){.image = module->image});
    discard(module);
    pthread_mutex_unlock(&lock);
    return whywait_forward(call);
}

void kernels_sweep(CUcontext context)
{
    pthread_mutex_lock(&lock);
    table_sweep(&handles, drop_if_matching, &(struct handle){.context = context});
    pthread_mutex_unlock(&lock);
}

/* Needs the lock. */
static struct handle facts_of(uintptr_t address)
{
    const struct handle *handle = table_find(&handles, address);
    return handle ? *handle : (struct handle){.reason = FATE_UNREAD};
}

CUresult on_get_kernel(struct call *call)
{
    CUresult result = whywait_forward(call);
    if (result != CUDA_SUCCESS)
        return result;
    pthread_mutex_lock(&lock);
    struct handle kernel = facts_of(call->word[1]);
    struct image *image = kernel.image;
    if (image && image->unread) {
        image->code = read_code(image->unread, IMAGE_UNBOUNDED);
        image->unread = NULL;
    }
    if (image)
        kernel.reason = image->code.unread                                       ? FATE_UNREAD
                        : code_prints(&image->code, (const char *)call->word[2]) ? FATE_PRINTS
                                                                                 : FATE_REMOVED;
    bool has_managed = image && image->code.has_managed;
    add_handle(call, kernel);
    pthread_mutex_unlock(&lock);
    if (has_managed)
        note_managed(call);
    return result;
}

CUresult on_get_alias(struct call *call)
{
    CUresult result = whywait_forward(call);
    if (result != CUDA_SUCCESS)
        return result;
    pthread_mutex_lock(&lock);
    struct handle alias = facts_of(call->word[1]);
    alias.context = current_context();
    if (*(uintptr_t *)call->word[0] != call->word[1])
        add_handle(call, alias);
    pthread_mutex_unlock(&lock);
    return result;
}

/* The host needs a managed variable's address to see it, even where the code could not be read. */
CUresult on_get_global(struct call *call)
{
    unsigned managed = 0;
    CUresult result = whywait_forward(call);
    if (result == CUDA_SUCCESS && call->word[0])
        driver.PointerGetAttribute(&managed, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                   *(CUdeviceptr *)call->word[0]);
    if (managed)
        note_managed(call);
    return result;
}

static CUresult launch(struct call *call, uintptr_t function, uintptr_t stream)
{
    if (atomic_load_explicit(quiet_slot(function), memory_order_relaxed) == function)
        return whywait_forward(call);
    pthread_mutex_lock(&lock);
    enum fate reason = facts_of(function).reason;
    if (reason == FATE_REMOVED)
        *quiet_slot(function) = function;
    pthread_mutex_unlock(&lock);
    return reason == FATE_REMOVED ? whywait_forward(call)
                                  : submit_visible(call, call_stream(call, stream), reason);
}

CUresult on_launch(struct call *call)
{
    return launch(call, call->word[0], call->word[8]);
}

CUresult on_launch_ex(struct call *call)
{
    const CUlaunchConfig *config = (const CUlaunchConfig *)call->word[0];
    return config ? launch(call, call->word[1], (uintptr_t)config->hStream) : whywait_forward(call);
}
