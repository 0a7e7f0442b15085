/* Hashes shapes to ids, and asks the driver about kernels. */
#include "inject/record/shapes.h"

#include "base/hash.h"
#include "inject/record/hot_path.h"
#include "inject/record/ids.h"
#include "inject/record/log.h"

/* What follows does not tell shapes apart. */
#define SHAPE_KEY_WORDS (offsetof(struct shape_record, first_run_ns) / sizeof(uint64_t))

static RARE void define_shape(struct shape_record shape, uint32_t id, uint32_t name)
{
    shape.id = id;
    shape.name = name;
    id_note_definition(id, log_record(RECORD_SHAPE, 0, &shape, sizeof shape));
}

static uint64_t key_of_shape(uint64_t seed, const struct shape_record *shape)
{
    return hash_word(fold_words(seed, shape, SHAPE_KEY_WORDS), 0);
}

uint32_t shape_of_launch(const struct launch *launch, const char *kernel)
{
    /* The name's address stands for the name, which may run to kilobytes. */
    uint64_t key =
        key_of_shape((uintptr_t)launch->function << 16 ^ (uintptr_t)kernel, &launch->shape);

    bool needs_definition;
    uint32_t id = id_with_memo(key, &launch->memo->shape, &needs_definition);
    if (needs_definition)
        define_shape(launch->shape, id, id_for_name(kernel));
    return id;
}

uint32_t shape_of_kernel(const struct shape_record *shape)
{
    bool needs_definition;
    uint32_t id = id_for(key_of_shape(RECORD_SHAPE, shape), &needs_definition);

    if (needs_definition)
        define_shape(*shape, id, shape->name);
    return id;
}

/* 0 if the driver does not tell. */
static uint32_t attribute(CUfunction function, CUfunction_attribute which)
{
    int value = 0;
    if (driver.FuncGetAttribute(&value, which, function) == CUDA_SUCCESS)
        return (uint32_t)value;

    /* Since CUDA 12 a launch also takes a CUkernel, which has functions of its own. */
    CUdevice device;
    if (DRIVER_HAS(KernelGetAttribute) && driver.CtxGetDevice(&device) == CUDA_SUCCESS)
        driver.KernelGetAttribute(&value, which, (CUkernel)function, device);
    return (uint32_t)value;
}

uint32_t shape_of_refused_launch(struct launch *launch, const char *kernel)
{
    CUfunction function = launch->function;
    struct shape_record *shape = &launch->shape;

    uint32_t static_bytes = attribute(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
    shape->registers = attribute(function, CU_FUNC_ATTRIBUTE_NUM_REGS);
    shape->max_threads = attribute(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);

    /* The launch names only its dynamic shared memory. */
    shape->shared_bytes += static_bytes;
    shape->max_shared_bytes =
        static_bytes + attribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);

    return shape_of_launch(launch, kernel);
}
