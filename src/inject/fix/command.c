/* Hands commands to the driver. */
#include "inject/fix/command.h"

#include <string.h>

#include "inject/common/driver.h"
#include "inject/fix/bulk.h"
#include "inject/fix/settings.h"

void **launch_parameters(struct command *command, void *parameters[MAX_PARAMETERS])
{
    const uint16_t *offsets = (uint16_t *)(command->data + launch_offsets_at(&command->launch));

    for (unsigned i = 0; i < command->launch.parameter_count; i++)
        parameters[i] = command->data + offsets[i];
    return command->launch.parameter_count ? parameters : NULL;
}

/* For a CUkernel the driver looks its function up, under a lock that the runtime takes too. A
 * recording must show the program's own handle. */
static CUfunction function_of(const struct command *command)
{
    return command->has_origin ? command->launch.handle : command->launch.function;
}

static CUresult launch_with_attributes(struct command *command, void **parameters, void **extra)
{
    const struct queued_launch *l = &command->launch;
    CUlaunchConfig config = {
        .gridDimX = l->grid[0],
        .gridDimY = l->grid[1],
        .gridDimZ = l->grid[2],
        .blockDimX = l->block[0],
        .blockDimY = l->block[1],
        .blockDimZ = l->block[2],
        .sharedMemBytes = l->shared_bytes,
        .hStream = command->stream,
        .attrs = (CUlaunchAttribute *)(command->data + launch_attributes_at(l)),
        .numAttrs = l->attribute_count,
    };

    return ((__typeof__(cuLaunchKernelEx) *)command->entry)(&config, function_of(command),
                                                            parameters, extra);
}

static CUresult submit_launch(struct command *command)
{
    const struct queued_launch *l = &command->launch;
    size_t bytes = l->argument_bytes;
    void *packed[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, command->data, CU_LAUNCH_PARAM_BUFFER_SIZE,
                      &bytes, CU_LAUNCH_PARAM_END};
    void **extra = l->is_packed ? packed : NULL;

    void *each[MAX_PARAMETERS];
    void **parameters = launch_parameters(command, each);

    if (l->attribute_count)
        return launch_with_attributes(command, parameters, extra);
    return driver.LaunchKernel(function_of(command), l->grid[0], l->grid[1], l->grid[2],
                               l->block[0], l->block[1], l->block[2], l->shared_bytes,
                               command->stream, parameters, extra);
}

bool upload_fill(struct command *command, const void *source, size_t *data_bytes)
{
    size_t bytes = command->upload.bytes;

    command->upload.bulk = NULL;
    if (bytes <= MAX_PAYLOAD_BYTES) {
        memcpy(command->data, source, bytes);
        *data_bytes = bytes;
        return true;
    }

    command->upload.bulk = bulk_take(bytes);
    if (command->upload.bulk)
        memcpy(command->upload.bulk, source, bytes);
    return command->upload.bulk != NULL;
}

/* Both rings are pageable memory, which the driver has read by the time it returns. */
static CUresult submit_upload(const struct command *command)
{
    const char *bulk = command->upload.bulk;
    CUresult result = driver.MemcpyHtoDAsync_v2(command->upload.to, bulk ? bulk : command->data,
                                                command->upload.bytes, command->stream);

    if (bulk)
        bulk_give_back(command->upload.bytes);
    return result;
}

CUresult command_submit(struct command *command)
{
    typedef CUresult plain_function(uintptr_t, uintptr_t, uintptr_t, uintptr_t);
    const uintptr_t *w = command->word;

    if (command->kind == COMMAND_LAUNCH)
        return submit_launch(command);
    if (command->kind == COMMAND_PLAIN)
        return ((plain_function *)command->entry)(w[0], w[1], w[2], w[3]);
    return submit_upload(command);
}

/* One copy cannot span two allocations, though they may lie end to end. Each starts at a multiple
 * of this; only a module's variables do not, and the driver then refuses the copy. */
enum { ALLOCATION_ALIGNMENT = 256 };

static bool continues(const struct command *first, size_t bytes, const struct command *next)
{
    if (next->kind != COMMAND_UPLOAD || bytes + next->upload.bytes > MAX_PAYLOAD_BYTES)
        return false;
    if (!rule_is_on("adjacent"))
        return true;
    return next->upload.to == first->upload.to + bytes && next->upload.to % ALLOCATION_ALIGNMENT;
}

CUresult uploads_submit(struct command *const *commands, unsigned count, unsigned *taken)
{
    struct command *first = commands[0];
    char joined[MAX_PAYLOAD_BYTES];
    size_t bytes = 0;

    *taken = 1;
    if (first->upload.bulk)
        return submit_upload(first);

    *taken = 0;
    do {
        const struct command *upload = commands[(*taken)++];
        memcpy(joined + bytes, upload->data, upload->upload.bytes);
        bytes += upload->upload.bytes;
    } while (*taken < count && continues(first, bytes, commands[*taken]));

    CUresult result = driver.MemcpyHtoDAsync_v2(first->upload.to, joined, bytes, first->stream);
    if (result == CUDA_SUCCESS || *taken == 1)
        return result;

    *taken = 1;
    return command_submit(first);
}
