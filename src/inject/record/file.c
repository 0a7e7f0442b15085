/* Writes blocks to the trace file. The file always ends with a whole block, unless the process is
 * killed in the middle of one. */
#include "inject/record/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "wire/trace_format.h"

enum {
    MIN_DESCRIPTOR = 512, /* out of the way of programs that count on getting the lowest ones */
    MAX_NAME_ATTEMPTS = 1000,
    COMPRESSION_LEVEL = 1,
    MAX_COMPRESSED_BYTES = ZSTD_COMPRESSBOUND(BLOCK_MAX_BYTES),
};

static struct {
    char path[PATH_MAX];
    int descriptor;
    struct stat identity;
    off_t bytes; /* up to the end of the last whole block */
} file;

static ZSTD_CCtx *compressor;
static char *block; /* a block_head, and room for MAX_COMPRESSED_BYTES */

static bool open_file(int flags)
{
    int low = open(file.path, O_WRONLY | O_CLOEXEC | flags, 0666);
    if (low < 0)
        return false;

    file.descriptor = fcntl(low, F_DUPFD_CLOEXEC, MIN_DESCRIPTOR);
    if (file.descriptor < 0)
        file.descriptor = low;
    else
        close(low);

    return fstat(file.descriptor, &file.identity) == 0;
}

/* A daemon closes all descriptors, and may then have a file of its own under our number. */
static bool descriptor_is_ours(void)
{
    struct stat now;

    return fstat(file.descriptor, &now) == 0 && now.st_dev == file.identity.st_dev &&
           now.st_ino == file.identity.st_ino;
}

static bool write_at_end(const void *data, size_t bytes)
{
    /* Past this limit the kernel would send the program SIGXFSZ. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && (rlim_t)file.bytes + bytes > limit.rlim_cur) {
        errno = EFBIG;
        return false;
    }

    size_t done = 0;
    while (done < bytes) {
        ssize_t written = pwrite(file.descriptor, (const char *)data + done, bytes - done,
                                 file.bytes + (off_t)done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            return false;
    }

    file.bytes += (off_t)bytes;
    return true;
}

/* An exec keeps the pid, so the name may be taken. Then "-1", "-2" and so on follow the pid. */
static bool open_new_file(const char *prefix)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    host[strcspn(host, "./")] = '\0';

    for (int attempt = 0; attempt < MAX_NAME_ATTEMPTS; attempt++) {
        char number[sizeof "-2147483648"] = "";
        if (attempt > 0)
            snprintf(number, sizeof number, "-%d", attempt);

        snprintf(file.path, sizeof file.path, "%s.%s.%d%s" TRACE_SUFFIX, prefix, host,
                 (int)getpid(), number);
        if (open_file(O_CREAT | O_EXCL))
            return true;
        if (errno != EEXIST)
            return false;
    }
    return false;
}

bool file_create(const char *prefix)
{
    static const struct file_head head = {.magic = TRACE_MAGIC, .version = TRACE_VERSION};

    compressor = ZSTD_createCCtx();
    block = malloc(sizeof(struct block_head) + MAX_COMPRESSED_BYTES);
    if (!compressor || !block || !open_new_file(prefix))
        return false;

    ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_checksumFlag, 1);
    return write_at_end(&head, sizeof head);
}

const char *file_path(void)
{
    return file.path;
}

/* Cuts off a half-written block, and puts the error in the file's head. Neither needs disk space.
 */
static void note_failure(int error)
{
    uint32_t write_errno = (uint32_t)error;

    bool is_noted = ftruncate(file.descriptor, file.bytes) == 0 &&
                    pwrite(file.descriptor, &write_errno, sizeof write_errno,
                           offsetof(struct file_head, write_errno)) > 0;
    if (!is_noted)
        dprintf(STDERR_FILENO, "whywait: the recording stops here: %s\n", strerror(error));
}

bool file_append(uint32_t thread, const void *records, size_t bytes)
{
    if (!descriptor_is_ours() && !open_file(0))
        return false;

    size_t stored_bytes = ZSTD_compress2(compressor, block + sizeof(struct block_head),
                                         MAX_COMPRESSED_BYTES, records, bytes);
    if (ZSTD_isError(stored_bytes)) {
        note_failure(ENOMEM);
        return false;
    }

    struct block_head head = {
        .stored_bytes = (uint32_t)stored_bytes,
        .bytes = (uint32_t)bytes,
        .thread = thread,
    };
    memcpy(block, &head, sizeof head);

    if (!write_at_end(block, sizeof head + stored_bytes)) {
        note_failure(errno);
        return false;
    }
    return true;
}
