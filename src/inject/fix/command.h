/* A command is a call that has returned to the program and has yet to reach the driver. It holds a
 * copy of all that the call pointed to, and lies in the ring of queue.c. */
#ifndef WHYWAIT_INJECT_FIX_COMMAND_H
#define WHYWAIT_INJECT_FIX_COMMAND_H

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>

#include "wire/queued_call.h"

enum {
    MAX_PAYLOAD_BYTES = 4096, /* of a kernel's arguments, or of an upload that lies in the ring */
    MAX_PARAMETERS = 128,
    MAX_ATTRIBUTES = 8,
    COMMAND_WORDS = 4,
    MAX_COMMAND_BYTES = 8192,
};

enum command_kind {
    COMMAND_LAUNCH, /* its data: the arguments, their offsets, the attributes */
    COMMAND_UPLOAD, /* its data: the bytes, if they fit */
    COMMAND_PLAIN,  /* a call whose arguments are all values */
};

struct queued_launch {
    uint64_t signature; /* equal for launches that one node of a graph can stand for */
    CUfunction handle;  /* as the program named it, which may be a CUkernel */
    CUfunction function;
    unsigned grid[3];
    unsigned block[3];
    unsigned shared_bytes;
    uint16_t argument_bytes;
    uint8_t parameter_count;
    uint8_t attribute_count;
    bool is_packed; /* the program gave one buffer, and no parameters */
};

struct command {
    uint16_t bytes;  /* with its data */
    bool has_origin; /* in its last bytes */
    enum command_kind kind;
    CUcontext context;
    CUstream stream; /* never NULL, and never the per-thread handle */
    void *entry;     /* the driver's function that the program called */
    uintptr_t event; /* that it records or waits for, or 0 */

    union {
        struct queued_launch launch;
        struct {
            CUdeviceptr to;
            size_t bytes;
            char *bulk; /* see bulk.h; NULL if the bytes are its data */
        } upload;
        uintptr_t word[COMMAND_WORDS];
    };
    _Alignas(16) char data[];
};

_Static_assert(sizeof(struct command) + MAX_PAYLOAD_BYTES + MAX_PARAMETERS * sizeof(uint16_t) +
                       (MAX_ATTRIBUTES + 1) * sizeof(CUlaunchAttribute) +
                       sizeof(struct call_origin) <=
                   MAX_COMMAND_BYTES,
               "the largest launch fits");

/* NULL unless its call is being recorded. */
static inline struct call_origin *command_origin(struct command *command)
{
    if (!command->has_origin)
        return NULL;
    return (struct call_origin *)((char *)command + command->bytes) - 1;
}

static inline size_t round_to_word(size_t bytes)
{
    return (bytes + sizeof(uint64_t) - 1) / sizeof(uint64_t) * sizeof(uint64_t);
}

/* Where the offsets and the attributes lie in a launch's data, and where that ends. */
static inline size_t launch_offsets_at(const struct queued_launch *launch)
{
    return round_to_word(launch->argument_bytes);
}

static inline size_t launch_attributes_at(const struct queued_launch *launch)
{
    return launch_offsets_at(launch) + round_to_word(launch->parameter_count * sizeof(uint16_t));
}

static inline size_t launch_data_bytes(const struct queued_launch *launch)
{
    return launch_attributes_at(launch) + launch->attribute_count * sizeof(CUlaunchAttribute);
}

/* Returns what the driver takes as `kernelParams`: the array, filled in, or NULL if it has none. */
void **launch_parameters(struct command *command, void *parameters[MAX_PARAMETERS]);

/* Gives an upload its bytes, and stores the size of its data. It must then be pushed. False if
 * there is no room for them. */
bool upload_fill(struct command *command, const void *source, size_t *data_bytes);

/* These need the commands' context to be current. */
CUresult command_submit(struct command *command);
/* The first of the commands is an upload. Those that continue it go out with it, as one copy.
 * Stores how many that were. */
CUresult uploads_submit(struct command *const *commands, unsigned count, unsigned *taken);

#endif
