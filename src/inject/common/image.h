/* Reads what a module's code says about its kernels: which print, and whether it has managed
 * variables. Whatever is not understood makes the code `unread`, never harmless. */
#ifndef WHYWAIT_INJECT_COMMON_IMAGE_H
#define WHYWAIT_INJECT_COMMON_IMAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct code {
    bool unread, all_print, has_managed;
    uint64_t *printers; /* hashes of names; the caller frees it */
    size_t printer_count;
};

/* What the driver may pick from a fat binary. */
struct targets {
    const unsigned *architectures; /* of the devices: 90 for sm_90 */
    size_t count;
    bool prefers_ptx;
};

/* For an image that the driver has accepted and that came without a size. */
#define IMAGE_UNBOUNDED (SIZE_MAX / 2)

/* Takes PTX, a cubin, or a fat binary with or without nvcc's wrapper. */
struct code image_read(const void *image, size_t bytes, const struct targets *targets);
bool code_prints(const struct code *code, const char *kernel);

#endif
