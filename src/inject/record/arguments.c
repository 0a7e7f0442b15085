/* Reads a call's arguments from the struct in which CUPTI passes them. The table of api/ says where
 * they are, so a call is understood even if the headers of this build do not declare it. */
#include "inject/record/arguments.h"

#include <cuda.h>
#include <string.h>

#include "api/calls.h"
#include "inject/common/placement.h"

/* The offsets are worked out once, at start, to keep the search off the hot path. */
struct arguments {
    bool is_placement;
    int8_t offset_of[ARG_COUNT]; /* API_NO_ARG for one that the call does not have */
};

const struct arguments *arguments_find(const char *name)
{
    static struct arguments by_row[API_MAX_ROWS];

    const struct api *api = api_find_symbol(name);
    if (!api)
        return NULL;

    struct arguments *where = &by_row[api - api_rows];
    where->is_placement = api->safety == SAFETY_PLACEMENT;
    for (int arg = 0; arg < ARG_COUNT; arg++)
        where->offset_of[arg] = (int8_t)api_arg_offset(api, arg);
    return where;
}

static bool has(const struct arguments *where, enum api_arg arg)
{
    return where->offset_of[arg] != API_NO_ARG;
}

/* Leaves `to` as it is if the call has no such argument. */
static void copy_out(const struct arguments *where, const void *params, enum api_arg arg, void *to,
                     size_t bytes)
{
    if (has(where, arg))
        memcpy(to, (const char *)params + where->offset_of[arg], bytes);
}

static uint64_t word(const struct arguments *where, const void *params, enum api_arg arg)
{
    uint64_t value = 0;
    copy_out(where, params, arg, &value, sizeof value);
    return value;
}

static uint32_t integer(const struct arguments *where, const void *params, enum api_arg arg)
{
    uint32_t value = 0;
    copy_out(where, params, arg, &value, sizeof value);
    return value;
}

static void read_launch(const struct arguments *where, const void *params, struct call_record *call,
                        struct shape_record *shape)
{
    call->stream = word(where, params, ARG_STREAM);

    *shape = (struct shape_record){.shared_bytes = integer(where, params, ARG_SHARED_BYTES)};
    copy_out(where, params, ARG_GRID, shape->grid, sizeof shape->grid);
    copy_out(where, params, ARG_BLOCK, shape->block, sizeof shape->block);
}

static void read_launch_config(const CUlaunchConfig *config, struct call_record *call,
                               struct shape_record *shape)
{
    if (!config)
        return;

    call->stream = (uintptr_t)config->hStream;
    *shape = (struct shape_record){
        .grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
        .block = {config->blockDimX, config->blockDimY, config->blockDimZ},
        .shared_bytes = config->sharedMemBytes,
    };
}

static enum memory read_placement(const struct arguments *where, const void *params)
{
    struct placement placement = {
        .mapping = (const void *)word(where, params, ARG_MEMORY_PROPERTIES),
        .pool = (const void *)word(where, params, ARG_POOL_PROPERTIES),
        .location = (const void *)word(where, params, ARG_LOCATION),
        .allocation_type = integer(where, params, ARG_ALLOCATION_TYPE),
    };
    return placed_memory(&placement);
}

void *arguments_read(const struct arguments *where, const void *params, struct call_record *call,
                     struct shape_record *shape)
{
    if (has(where, ARG_GRID)) {
        read_launch(where, params, call, shape);
    } else if (has(where, ARG_LAUNCH_CONFIG)) {
        read_launch_config((const void *)word(where, params, ARG_LAUNCH_CONFIG), call, shape);
    } else if (where->is_placement) {
        call->flags = read_placement(where, params);
    } else {
        call->stream = word(where, params, ARG_STREAM);
        call->object = word(where, params, ARG_OBJECT);
        call->source = word(where, params, ARG_SOURCE);
        call->bytes = word(where, params, ARG_BYTES);
        call->flags = integer(where, params, ARG_FLAGS);
    }

    return (void *)word(where, params, ARG_KERNEL);
}

uint64_t arguments_handle(const struct arguments *where, const void *params)
{
    return word(where, params, ARG_HANDLE);
}

/* Leaves `to` as it is if the call has no such result. */
static void read_result(const struct arguments *where, const void *params, enum api_arg arg,
                        uint64_t *to)
{
    const void *result = (const void *)word(where, params, arg);
    if (result)
        memcpy(to, result, sizeof *to);
}

void arguments_read_results(const struct arguments *where, const void *params,
                            struct call_record *call)
{
    read_result(where, params, ARG_NEW_STREAM, &call->stream);
    read_result(where, params, ARG_NEW_OBJECT, &call->object);
}
