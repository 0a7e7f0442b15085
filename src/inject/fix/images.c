/* Until an image has been read, its kernels count as code that could not be. */
#include "inject/fix/images.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "inject/common/driver.h"
#include "inject/common/guest.h"
#include "inject/fix/facts.h"
#include "inject/fix/gpu.h"
#include "inject/fix/polling.h"

/* Reading so much takes longer than starting a thread. One of cuSPARSE's takes 3 ms. */
enum { LARGE_IMAGE_BYTES = 256 << 10 };

/* Managed memory is nearly always handed to kernels, and then keeps every wait whatever they print.
 * So beside it, an image is read only after so many uses, to make its launches cheaper. */
enum { USES_BESIDE_MANAGED = 64 };

static _Atomic(struct image *) handed_over; /* to a thread that has yet to start */

/* 90 for sm_90. */
static unsigned architecture_of(CUdevice device)
{
    int major = 0;
    int minor = 0;

    driver.DeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    driver.DeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
    return major * 10 + minor;
}

/* Reads what the driver may run of it on any of this machine's devices. */
struct code code_at(const void *data, size_t bytes)
{
    unsigned architectures[MAX_GPUS];
    struct targets targets = {
        .architectures = architectures,
        .prefers_ptx = getenv("CUDA_FORCE_PTX_JIT") || getenv("CUDA_FORCE_JIT"),
    };

    int devices = 0;
    driver.DeviceGetCount(&devices);
    for (CUdevice device = 0; device < devices && device < MAX_GPUS; device++) {
        unsigned architecture = architecture_of(device);
        if (targets.count == 0 || architectures[targets.count - 1] != architecture)
            architectures[targets.count++] = architecture;
    }

    return image_read(data, bytes, &targets);
}

struct code code_in_file(const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return (struct code){.unread = true};

    struct stat status;
    void *data = MAP_FAILED;
    if (fstat(file, &status) == 0)
        data = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    if (data == MAP_FAILED)
        return (struct code){.unread = true};

    struct code code = code_at(data, status.st_size);
    munmap(data, status.st_size);
    return code;
}

/* The host learns a managed variable's address from a call that finishes the deferred waits. */
static void read_now(struct image *image)
{
    image->code = code_at(image->not_yet_read, IMAGE_UNBOUNDED);
    image->not_yet_read = NULL;
    if (image->code.has_managed)
        facts_raise(KEEP_MANAGED);
}

static void read_handed_over(void)
{
    struct image *image = atomic_exchange(&handed_over, NULL);

    read_now(image);
    image->is_being_read = false;
}

static bool hand_over(struct image *image)
{
    struct image *none = NULL;
    if (!atomic_compare_exchange_strong(&handed_over, &none, image))
        return false;

    image->reading_process = getpid();
    image->is_being_read = true;
    if (guest_spawn("whywait-read", read_handed_over))
        return true;

    image->is_being_read = false;
    handed_over = NULL;
    return false;
}

void image_note_use(struct image *image)
{
    if (image->is_being_read || !image->not_yet_read)
        return;

    if (facts_have_managed_memory() && ++image->uses_unread < USES_BESIDE_MANAGED)
        return;

    bool is_large = fat_binary_bytes(image->not_yet_read) >= LARGE_IMAGE_BYTES;
    if (!is_large || !hand_over(image))
        read_now(image);
}

bool image_is_read(const struct image *image)
{
    return !image->is_being_read && !image->not_yet_read;
}

enum keep_reason hazard_of_kernel(const struct image *image, uint64_t name)
{
    if (!image || !image_is_read(image) || image->code.unread)
        return KEEP_UNREAD_CODE;
    if (code_prints_named(&image->code, name))
        return KEEP_PRINTS;
    return KEEP_NONE;
}

static bool is_left_alone(const void *image)
{
    return !((const struct image *)image)->is_being_read;
}

void image_free(struct image *image)
{
    /* The child of a fork unloads its modules when it exits, and lacks the thread that reads. */
    if (image->is_being_read && image->reading_process != getpid())
        return;

    poll_until(is_left_alone, image, NO_LIMIT);
    code_free(&image->code);
    free(image);
}
