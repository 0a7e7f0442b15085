/* The stand-in driver's memory and copies, with the waits that an H100 hides in them. */
#include "driver.h"

enum { STAGING_BYTES = 1 << 20, SPOILED = 0xdd };
enum { COPIES_IN_PLACE = 2 }; /* a value of STANDIN_PAGEABLE_ACCESS */

#define PAGEABLE CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE
#define PINNED CUPTI_ACTIVITY_MEMORY_KIND_PINNED
#define DEVICE CUPTI_ACTIVITY_MEMORY_KIND_DEVICE
#define MANAGED CUPTI_ACTIVITY_MEMORY_KIND_MANAGED

static struct block {
    struct block *next;
    char *start;
    size_t bytes;
    uint64_t id;
    CUcontext context;
    CUpti_ActivityMemoryKind kind;
    bool registered, pooled;
} * blocks, *quarantined;

static size_t used[MAX_DEVICES];

static size_t total_bytes(void)
{
    return setting("STANDIN_MEMORY", 1 << 30);
}

static struct block *block_at(const void *address)
{
    struct block *block = blocks;
    while (block && (uintptr_t)address - (uintptr_t)block->start >= block->bytes)
        block = block->next;
    return block;
}

static CUpti_ActivityMemoryKind kind_at(const void *address)
{
    const struct block *block = block_at(address);
    return block ? block->kind : PAGEABLE;
}

/* `place` takes a host or a device pointer. */
static CUresult allocate(void *place, struct block block)
{
    static uint64_t count;
    if (!block.bytes || (block.registered && block_at(block.start)))
        return CUDA_ERROR_INVALID_VALUE;

    if (block.kind == DEVICE) {
        if (block.bytes > total_bytes() - used[current->device])
            return CUDA_ERROR_OUT_OF_MEMORY;
        used[current->device] += block.bytes;
    }

    if (!block.registered)
        block.start = zeroed(block.bytes);
    block.id = ++count;
    block.context = current;
    block.next = blocks;
    blocks = memcpy(zeroed(sizeof block), &block, sizeof block);

    if (place)
        memcpy(place, &block.start, sizeof block.start);
    return CUDA_SUCCESS;
}

static void discard(struct block *block)
{
    struct block **link = &blocks;
    while (*link != block)
        link = &(*link)->next;
    *link = block->next;

    if (block->kind == DEVICE)
        used[block->context->device] -= block->bytes;

    /* The streams' operations live on the same heap, so a write after free() could hang them. */
    if (setting("STANDIN_QUARANTINE", 0)) {
        block->next = quarantined;
        quarantined = block;
        return;
    }

    if (!block->registered)
        free(block->start);
    free(block);
}

void release_memory(CUcontext context)
{
    struct block *block = blocks;

    while (block) {
        struct block *next = block->next;
        if (block->context == context)
            discard(block);
        block = next;
    }
}

/* It waits for all of the context's work, unless the block is a pool's. */
static CUresult release(void *address, bool pinned)
{
    if (!address)
        return CUDA_SUCCESS;

    struct block *block = block_at(address);
    if (!block || block->start != address || pinned != (block->kind == PINNED))
        return CUDA_ERROR_INVALID_VALUE;

    CUresult result = block->pooled ? CUDA_SUCCESS : wait_for_context(block->context);
    if (result == CUDA_SUCCESS)
        discard(block);
    return result;
}

/* A pool never gives memory back. The block is overwritten, so that a later use shows. */
static CUresult release_in_order(void *address, CUstream stream)
{
    const struct block *block = block_at(address);
    if (!block)
        return CUDA_ERROR_INVALID_VALUE;

    struct op spoil = {.to = address, .bytes = block->bytes, .width = 1, .pattern = SPOILED};
    return submit(stream, spoil, NULL);
}

static bool overruns(const void *address, size_t bytes)
{
    const struct block *block = block_at(address);
    return !address || (block && bytes > block->bytes - ((const char *)address - block->start));
}

static bool is_on_device(CUpti_ActivityMemoryKind kind)
{
    return kind == DEVICE || kind == MANAGED;
}

static uint8_t direction(CUpti_ActivityMemoryKind source, CUpti_ActivityMemoryKind target)
{
    static const uint8_t directions[2][2] = {
        {CUPTI_ACTIVITY_MEMCPY_KIND_HTOH, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD},
        {CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, CUPTI_ACTIVITY_MEMCPY_KIND_DTOD}};

    return directions[is_on_device(source)][is_on_device(target)];
}

/* For a copy that was not staged. */
static bool copy_waits(const CUpti_ActivityMemcpy5 *copy, bool async)
{
    if (!async)
        return copy->copyKind != CUPTI_ACTIVITY_MEMCPY_KIND_DTOD;
    return copy->copyKind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOH || copy->srcKind == PAGEABLE ||
           copy->dstKind == PAGEABLE;
}

static CUresult copy(void *to, const void *from, size_t bytes, CUstream stream, bool async)
{
    if (overruns(to, bytes) || overruns(from, bytes))
        return CUDA_ERROR_INVALID_VALUE;

    CUpti_ActivityMemoryKind source = kind_at(from);
    CUpti_ActivityMemoryKind target = kind_at(to);
    union activity activity = {.copy = {.kind = CUPTI_ACTIVITY_KIND_MEMCPY,
                                        .copyKind = direction(source, target),
                                        .srcKind = source,
                                        .dstKind = target,
                                        .flags = async ? CUPTI_ACTIVITY_FLAG_MEMCPY_ASYNC : 0,
                                        .bytes = bytes}};

    struct op op = {.to = to, .from = from, .bytes = bytes};
    if (async && setting("STANDIN_PAGEABLE_ACCESS", 0) == COPIES_IN_PLACE)
        return submit(stream, op, &activity);

    bool is_staged = async && source == PAGEABLE && is_on_device(target) && bytes <= STAGING_BYTES;
    if (is_staged) {
        op.staged = memcpy(zeroed(bytes), from, bytes);
        op.from = op.staged;
    }
    submit(stream, op, &activity);

    if (!is_staged && copy_waits(&activity.copy, async))
        return wait_for_stream(stream);
    return CUDA_SUCCESS;
}

/* Without peer access, the driver goes through a pinned buffer of its own. */
static CUresult copy_through_host(struct op op, CUcontext target, CUcontext source)
{
    union activity down = {.copy = {.kind = CUPTI_ACTIVITY_KIND_MEMCPY,
                                    .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_DTOH,
                                    .srcKind = DEVICE,
                                    .dstKind = PINNED,
                                    .bytes = op.bytes}};
    union activity up = down;
    up.copy.copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_HTOD;
    up.copy.srcKind = PINNED;
    up.copy.dstKind = DEVICE;

    submit_between(target, source, source->legacy, (struct op){0}, &down);
    return submit_between(target, source, target->legacy, op, &up);
}

static CUresult copy_peer(void *to, CUcontext target, const void *from, CUcontext source,
                          size_t bytes)
{
    struct op op = {.to = to, .from = from, .bytes = bytes};

    if (overruns(to, bytes) || overruns(from, bytes))
        return CUDA_ERROR_INVALID_VALUE;
    if (!setting("STANDIN_PEER_ACCESS", 1))
        return copy_through_host(op, target, source);

    union activity activity = {.peer_copy = {.kind = CUPTI_ACTIVITY_KIND_MEMCPY2,
                                             .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_PTOP,
                                             .srcDeviceId = source->device,
                                             .dstDeviceId = target->device,
                                             .bytes = bytes}};
    return submit_between(target, source, current->legacy, op, &activity);
}

/* Only an upload whose rows lie end to end. */
static CUresult copy_2d(const CUDA_MEMCPY2D *p, CUstream stream)
{
    if (p->srcMemoryType != CU_MEMORYTYPE_HOST || p->dstMemoryType != CU_MEMORYTYPE_DEVICE ||
        p->srcPitch != p->WidthInBytes || p->dstPitch != p->WidthInBytes)
        return CUDA_ERROR_NOT_SUPPORTED;

    return copy((void *)p->dstDevice, p->srcHost, p->WidthInBytes * p->Height, stream, false);
}

static CUresult set(CUdeviceptr address, uint32_t pattern, size_t width, size_t count,
                    CUstream stream, bool async)
{
    struct op op = {
        .to = (void *)address, .bytes = width * count, .width = width, .pattern = pattern};
    CUpti_ActivityMemoryKind kind = kind_at(op.to);
    if (kind == PAGEABLE || overruns(op.to, op.bytes))
        return CUDA_ERROR_INVALID_VALUE;

    union activity activity = {.set = {.kind = CUPTI_ACTIVITY_KIND_MEMSET,
                                       .value = pattern,
                                       .bytes = op.bytes,
                                       .memoryKind = kind}};
    submit(stream, op, &activity);

    if (!async && kind == PINNED)
        return wait_for_stream(stream);
    return CUDA_SUCCESS;
}

static unsigned memory_type(const struct block *block)
{
    if (!block->start)
        return 0;
    return block->kind == PINNED ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
}

static CUresult describe(void *answer, CUpointer_attribute which, const struct block *block)
{
    switch (which) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        return ANSWER((CUcontext *)answer, block->context);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return ANSWER((unsigned *)answer, memory_type(block));
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        return ANSWER((unsigned *)answer, block->kind == MANAGED);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
        return ANSWER((unsigned long long *)answer, block->id);
    default:
        return CUDA_ERROR_NOT_SUPPORTED;
    }
}

static CUresult describe_all(unsigned count, const CUpointer_attribute *which, void **answers,
                             const struct block *block)
{
    static const struct block unknown;
    if (!block)
        block = &unknown;

    for (unsigned i = 0; i < count; i++) {
        CUresult result = describe(answers[i], which[i], block);
        if (result != CUDA_SUCCESS)
            return result;
    }
    return CUDA_SUCCESS;
}

static CUresult get_range(CUdeviceptr *start, size_t *bytes, const struct block *block)
{
    if (!block)
        return CUDA_ERROR_NOT_FOUND;

    *start = (CUdeviceptr)block->start;
    return ANSWER(bytes, block->bytes);
}

/* A module's variables are 256 bytes each, and managed if their name starts with "managed". */
static CUresult get_global(CUdeviceptr *address, size_t *bytes, const char *name)
{
    struct block block = {.bytes = 256, .kind = DEVICE};
    if (strncmp(name, "managed", strlen("managed")) == 0)
        block.kind = MANAGED;

    if (bytes)
        *bytes = block.bytes;
    return allocate(address, block);
}

#define BLOCK(size, ...) ((struct block){.bytes = (size), .kind = __VA_ARGS__})

/* A synchronous call and its Async twin. */
#define COPIES(name, async_name, To, From)                                           \
    TWINS(name, _ptds, (To dst, From src, size_t ByteCount), (dst, src, ByteCount),  \
          copy((void *)dst, (const void *)src, ByteCount, DEFAULT_STREAM, false))    \
    TWINS(async_name, _ptsz, (To dst, From src, size_t ByteCount, CUstream hStream), \
          (dst, src, ByteCount, hStream),                                            \
          copy((void *)dst, (const void *)src, ByteCount, STREAM, true))
#define MEMSETS(name, async_name, Value)                                                 \
    TWINS(name, _ptds, (CUdeviceptr dst, Value value, size_t N), (dst, value, N),        \
          set(dst, value, sizeof value, N, DEFAULT_STREAM, false))                       \
    TWINS(async_name, _ptsz, (CUdeviceptr dst, Value value, size_t N, CUstream hStream), \
          (dst, value, N, hStream), set(dst, value, sizeof value, N, STREAM, true))

/* clang-format off */
API(cuDeviceTotalMem_v2, DRIVER, (size_t *bytes, CUdevice dev), (bytes, dev),
    ANSWER(bytes, total_bytes()))
API(cuMemGetInfo_v2, CONTEXT, (size_t *left, size_t *total), (left, total),
    (*total = total_bytes(), ANSWER(left, *total - used[current->device])))
API(cuMemAlloc_v2, CONTEXT, (CUdeviceptr *dptr, size_t bytesize), (dptr, bytesize),
    allocate(dptr, BLOCK(bytesize, DEVICE)))
API(cuMemAllocPitch_v2, CONTEXT,
    (CUdeviceptr *dptr, size_t *pPitch, size_t WidthInBytes, size_t Height, unsigned element),
    (dptr, pPitch, WidthInBytes, Height, element),
    (*pPitch = (WidthInBytes + 511) / 512 * 512, allocate(dptr, BLOCK(*pPitch * Height, DEVICE))))
API(cuMemAllocManaged, CONTEXT, (CUdeviceptr *dptr, size_t bytesize, unsigned flags),
    (dptr, bytesize, flags), allocate(dptr, BLOCK(bytesize, MANAGED)))
API(cuMemAllocHost_v2, CONTEXT, (void **pp, size_t bytesize), (pp, bytesize),
    allocate(pp, BLOCK(bytesize, PINNED)))
API(cuMemHostAlloc, CONTEXT, (void **pp, size_t bytesize, unsigned Flags), (pp, bytesize, Flags),
    allocate(pp, BLOCK(bytesize, PINNED)))
API(cuMemHostRegister_v2, CONTEXT, (void *p, size_t bytesize, unsigned Flags), (p, bytesize, Flags),
    allocate(NULL, BLOCK(bytesize, PINNED, .start = p, .registered = true)))
API(cuMemHostGetDevicePointer_v2, CONTEXT, (CUdeviceptr *pdptr, void *p, unsigned Flags),
    (pdptr, p, Flags), ANSWER(pdptr, (CUdeviceptr)p))
API(cuArrayCreate_v2, CONTEXT, (CUarray *pHandle, const CUDA_ARRAY_DESCRIPTOR *shape),
    (pHandle, shape), allocate(pHandle, BLOCK(shape->Width, DEVICE)))
API(cuArrayDestroy, CONTEXT, (CUarray hArray), (hArray), release(hArray, false))
API(cuMemPoolCreate, CONTEXT, (CUmemoryPool *pool, const CUmemPoolProps *poolProps),
    (pool, poolProps), ANSWER(pool, NULL))
API(cuMemFree_v2, CONTEXT, (CUdeviceptr dptr), (dptr), release((void *)dptr, false))
API(cuMemFreeHost, CONTEXT, (void *p), (p), release(p, true))
API(cuMemHostUnregister, CONTEXT, (void *p), (p), release(p, true))
TWINS(cuMemAllocAsync, _ptsz, (CUdeviceptr *dptr, size_t bytesize, CUstream hStream),
    (dptr, bytesize, hStream), allocate(dptr, BLOCK(bytesize, DEVICE, .pooled = true)))
TWINS(cuMemFreeAsync, _ptsz, (CUdeviceptr dptr, CUstream hStream), (dptr, hStream),
    release_in_order((void *)dptr, STREAM))
API(cuModuleGetGlobal_v2, CONTEXT,
    (CUdeviceptr *dptr, size_t *bytes, CUmodule hmod, const char *name), (dptr, bytes, hmod, name),
    get_global(dptr, bytes, name))
API(cuIpcGetMemHandle, CONTEXT, (CUipcMemHandle *pHandle, CUdeviceptr dptr), (pHandle, dptr),
    ANSWER(pHandle, (CUipcMemHandle){{0}}))
API(cuMemGetAddressRange_v2, CONTEXT, (CUdeviceptr *pbase, size_t *psize, CUdeviceptr dptr),
    (pbase, psize, dptr), get_range(pbase, psize, block_at((void *)dptr)))
API(cuPointerGetAttribute, DRIVER, (void *data, CUpointer_attribute attribute, CUdeviceptr ptr),
    (data, attribute, ptr),
    block_at((void *)ptr) ? describe(data, attribute, block_at((void *)ptr))
                          : CUDA_ERROR_INVALID_VALUE)
API(cuPointerGetAttributes, DRIVER,
    (unsigned numAttributes, CUpointer_attribute *attributes, void **data, CUdeviceptr ptr),
    (numAttributes, attributes, data, ptr),
    describe_all(numAttributes, attributes, data, block_at((void *)ptr)))

COPIES(cuMemcpy, cuMemcpyAsync, CUdeviceptr, CUdeviceptr)
COPIES(cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2, CUdeviceptr, const void *)
COPIES(cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2, void *, CUdeviceptr)
COPIES(cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2, CUdeviceptr, CUdeviceptr)
TWINS(cuMemcpy2D_v2, _ptds, (const CUDA_MEMCPY2D *pCopy), (pCopy), copy_2d(pCopy, DEFAULT_STREAM))
API(cuMemcpyPeer, CONTEXT,
    (CUdeviceptr dst, CUcontext dstContext, CUdeviceptr src, CUcontext srcContext, size_t bytes),
    (dst, dstContext, src, srcContext, bytes),
    copy_peer((void *)dst, dstContext, (const void *)src, srcContext, bytes))
MEMSETS(cuMemsetD8_v2, cuMemsetD8Async, unsigned char)
MEMSETS(cuMemsetD32_v2, cuMemsetD32Async, unsigned)
/* clang-format on */
