/* reach NAME [LIBRARY]: programs in which the host shares memory with the GPU, on the stand-in
 * driver. Each has work pending at one free or upload, and prints what the host then sees. */
#include <dlfcn.h>
#include <inttypes.h>
#include <string.h>

#include "standin.h"

#define LONG_NS (100 * MS)
#define SCENE(name)          \
    void scene_##name(void); \
    void scene_##name(void)

enum { THROUGH = 1, NEAR_BYTES = 1 << 12, LARGE_BYTES = 1 << 20 };

static CUfunction kernel;
static CUdeviceptr cell, table;
static const char *library;

/* The host's word that the scene watches: ordinary with HMM, and else pinned. */
static volatile uint64_t *seen;

static void add_one(const struct task *task)
{
    uint64_t *to = (uint64_t *)task->to;

    if (task->value == THROUGH)
        to = (uint64_t *)*to;
    *to += 1;
}

static void launch(CUdeviceptr to, int64_t how)
{
    struct task task;
    memset(&task, 0, sizeof task);
    task.ns = LONG_NS;
    task.to = to;
    task.value = how;

    CHECK(standin_launch(kernel, NULL, task));
}

static void say(uint64_t value)
{
    printf("%" PRIu64 "\n", value);
}

static void free_scratch(void)
{
    CUdeviceptr scratch;
    CHECK(cuMemAlloc(&scratch, 256));
    CHECK(cuMemFree(scratch));
}

static void say_cell(void)
{
    uint64_t value;
    CHECK(cuMemcpyDtoH(&value, cell, sizeof value));
    say(value);
}

SCENE(untouched)
{
    CUdeviceptr managed;
    CHECK(cuMemAllocManaged(&managed, 8, CU_MEM_ATTACH_GLOBAL));

    launch(cell, 0);
    free_scratch();
    say_cell();
}

SCENE(handed)
{
    launch((CUdeviceptr)seen, 0);
    free_scratch();
    say(*seen);
}

/* An answer about an address holds until the next pinned allocation. Here as many of those follow
 * as there are bytes between two addresses, and the answer must not move from one to the other. */
SCENE(handed_after_its_neighbour)
{
    CUdeviceptr neighbour;
    CHECK(cuMemAlloc(&neighbour, sizeof(uint64_t)));
    CHECK(standin_launch(kernel, NULL, (struct task){.to = neighbour}));
    CHECK(cuCtxSynchronize());

    uint64_t distance = neighbour - (CUdeviceptr)seen;
    for (uint64_t i = 0; i < distance && distance < NEAR_BYTES; i++) {
        void *pinned;
        CHECK(cuMemAllocHost(&pinned, 1));
    }
    scene_handed();
}

/* After so many launches, the next is queued. */
static void start_queue(void)
{
    for (int i = 0; i < 100; i++)
        CHECK(standin_launch(kernel, NULL, (struct task){.to = cell}));
}

SCENE(handed_through_queue)
{
    start_queue();
    scene_handed();
}

SCENE(handed_before_a_wait)
{
    start_queue();
    launch((CUdeviceptr)seen, 0);
    CHECK(cuStreamSynchronize(NULL));
    say(*seen);
}

/* An Async upload from registered memory reads it only when its turn comes. */
SCENE(registered_beside_ordinary)
{
    static struct {
        _Alignas(16) uint64_t ordinary;
        uint64_t registered;
    } one_page;

    CHECK(cuMemHostRegister(&one_page.registered, sizeof(uint64_t), 0));
    start_queue();
    CHECK(cuMemcpyHtoDAsync(table, &one_page.ordinary, sizeof(uint64_t), NULL));

    launch((CUdeviceptr)&one_page.registered, 0);
    CHECK(cuMemcpyHtoDAsync(cell, &one_page.registered, sizeof(uint64_t), NULL));
    say_cell();
}

SCENE(uploaded)
{
    CHECK(cuMemcpyHtoD(table, &seen, sizeof seen));
    launch(table, THROUGH);
    free_scratch();
    say(*seen);
}

SCENE(uploaded_at_end_of_large)
{
    static volatile uint64_t *words[LARGE_BYTES / sizeof(uint64_t)];
    size_t last = sizeof words / sizeof *words - 1;

    words[last] = seen;
    CHECK(cuMemcpyHtoD(table, words, sizeof words));
    launch(table + last * sizeof *words, THROUGH);
    free_scratch();
    say(*seen);
}

SCENE(large_without_address)
{
    static char zeros[LARGE_BYTES];

    CHECK(cuMemcpyHtoD(table, zeros, sizeof zeros));
    scene_untouched();
}

SCENE(uploaded_in_2d)
{
    CUDA_MEMCPY2D copy = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                          .srcHost = &seen,
                          .srcPitch = sizeof seen,
                          .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                          .dstDevice = table,
                          .dstPitch = sizeof seen,
                          .WidthInBytes = sizeof seen,
                          .Height = 1};

    CHECK(cuMemcpy2D(&copy));
    launch(table, THROUGH);
    free_scratch();
    say(*seen);
}

static void put_address(void *place)
{
    memcpy(place, &seen, sizeof seen);
}

SCENE(written_before_upload)
{
    uint64_t *source;
    CHECK(cuMemAllocHost((void **)&source, sizeof *source));

    launch(cell, 0);
    CHECK(cuLaunchHostFunc(NULL, put_address, source));
    CHECK(cuMemcpyHtoDAsync(table, source, sizeof *source, NULL));
    CHECK(cuCtxSynchronize());

    launch(table, THROUGH);
    free_scratch();
    say(*seen);
}

SCENE(downloading)
{
    launch(cell, 0);
    CHECK(cuMemcpyDtoHAsync((void *)seen, cell, sizeof *seen, NULL));
    free_scratch();
    say(*seen);

    /* The wait that was kept has ended the copy. */
    scene_untouched();
}

SCENE(source_reused)
{
    *seen = 5;
    launch(table, 0);
    CHECK(cuMemcpyHtoDAsync(cell, (void *)seen, sizeof *seen, NULL));
    free_scratch();
    *seen = 6;
    say_cell();
}

SCENE(plain_upload)
{
    *seen = 5;
    launch(table, 0);
    CHECK(cuMemcpyHtoD(cell, (void *)seen, sizeof *seen));
    *seen = 6;
    say_cell();
}

/* Vouching is right here: the kernel's word is not read until the last wait. */
SCENE(upload_beside_handed)
{
    uint64_t value = 5;

    launch((CUdeviceptr)seen, 0);
    CHECK(cuMemcpyHtoD(cell, &value, sizeof value));
    *(volatile uint64_t *)&value = 6;
    say_cell();
}

SCENE(library_idle)
{
    unsigned type;

    if (dlopen(library, RTLD_NOW))
        cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (CUdeviceptr)seen);
    scene_untouched();
}

/* As MPI does with a buffer on the device, which a network then reads with no further call. */
SCENE(library_at_work)
{
    unsigned type;
    if (!dlopen(library, RTLD_NOW))
        return;

    for (int round = 0; round < 2; round++) {
        launch(cell, 0);
        free_scratch();
        if (round == 0)
            CHECK(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, cell));
        say(*(volatile uint64_t *)cell);
    }
}

int main(int argc, char **argv)
{
    static uint64_t ordinary;
    char name[64];
    int reaches_pageable;

    snprintf(name, sizeof name, "scene_%s", argc > 1 ? argv[1] : "");
    void (*play)(void) = dlsym(RTLD_DEFAULT, name);
    void (*set_body)(void (*)(const struct task *)) = dlsym(RTLD_DEFAULT, "standin_set_body");
    if (!play || !set_body)
        return 2;

    library = argc > 2 ? argv[2] : "";
    standin_start(0);
    set_body(add_one);
    kernel = standin_kernel("add_one");
    CHECK(cuMemAlloc(&cell, sizeof(uint64_t)));
    CHECK(cuMemAlloc(&table, LARGE_BYTES));

    seen = &ordinary;
    CHECK(cuDeviceGetAttribute(&reaches_pageable, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, 0));
    if (!reaches_pageable)
        CHECK(cuMemAllocHost((void **)&seen, sizeof *seen));

    play();
    CHECK(cuCtxSynchronize());
    return 0;
}
