/* Writes blocks to a trace file. The file always ends with a whole block, unless the process is
 * killed in the middle of one. */
#include "inject/record/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>
#include <zstd.h>

enum {
    MIN_DESCRIPTOR = 512, /* out of the way of programs that count on getting the lowest ones */
    MAX_NAME_ATTEMPTS = 1000,
    COMPRESSION_LEVEL = 1,
    MAX_COMPRESSED_BYTES = ZSTD_COMPRESSBOUND(BLOCK_MAX_BYTES),
};

static ZSTD_CCtx *compressor;
static char *block; /* a block_head, and room for MAX_COMPRESSED_BYTES */

static bool open_file(struct file *file, int flags)
{
    int low = open(file->path, O_WRONLY | O_CLOEXEC | flags, 0666);
    if (low < 0)
        return false;

    file->descriptor = fcntl(low, F_DUPFD_CLOEXEC, MIN_DESCRIPTOR);
    if (file->descriptor < 0)
        file->descriptor = low;
    else
        close(low);

    return fstat(file->descriptor, &file->identity) == 0;
}

/* A daemon closes all descriptors, and may then have a file of its own under our number. */
static bool descriptor_is_ours(const struct file *file)
{
    struct stat now;

    return fstat(file->descriptor, &now) == 0 && now.st_dev == file->identity.st_dev &&
           now.st_ino == file->identity.st_ino;
}

static bool is_open(struct file *file)
{
    return descriptor_is_ours(file) || open_file(file, 0);
}

void file_close(struct file *file)
{
    if (descriptor_is_ours(file))
        close(file->descriptor);
    file->descriptor = -1;
}

static bool write_at_end(struct file *file, const void *data, size_t bytes)
{
    /* Past this limit the kernel would send the program SIGXFSZ. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && (rlim_t)file->bytes + bytes > limit.rlim_cur) {
        errno = EFBIG;
        return false;
    }

    size_t done = 0;
    while (done < bytes) {
        ssize_t written = pwrite(file->descriptor, (const char *)data + done, bytes - done,
                                 file->bytes + (off_t)done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            return false;
    }

    file->bytes += (off_t)bytes;
    return true;
}

static bool prepare_compressor(void)
{
    if (!compressor)
        compressor = ZSTD_createCCtx();
    if (!block)
        block = malloc(sizeof(struct block_head) + MAX_COMPRESSED_BYTES);
    if (!compressor || !block)
        return false;

    ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_checksumFlag, 1);
    return true;
}

bool file_create_as(struct file *file, const char *path)
{
    static const struct file_head head = {.magic = TRACE_MAGIC, .version = TRACE_VERSION};

    *file = (struct file){.descriptor = -1};
    if (strlen(path) >= sizeof file->path) {
        errno = ENAMETOOLONG;
        return false;
    }
    memcpy(file->path, path, strlen(path) + 1);

    if (!prepare_compressor() || !open_file(file, O_CREAT | O_EXCL))
        return false;
    if (write_at_end(file, &head, sizeof head))
        return true;

    int error = errno;
    file_close(file);
    errno = error;
    return false;
}

struct process_name process_name(void)
{
    struct process_name name;
    char host[HOST_NAME_MAX + 1] = "";

    gethostname(host, sizeof host - 1);
    host[strcspn(host, "./")] = '\0';
    snprintf(name.text, sizeof name.text, "%s.%d", host, (int)getpid());
    return name;
}

/* An exec keeps the pid, so the name may be taken. Then "-1", "-2" and so on follow the pid. */
bool file_create(struct file *file, const char *prefix)
{
    for (int attempt = 0; attempt < MAX_NAME_ATTEMPTS; attempt++) {
        char number[sizeof "-2147483648"] = "";
        if (attempt > 0)
            snprintf(number, sizeof number, "-%d", attempt);

        char path[PATH_MAX + sizeof(struct process_name) + sizeof number];
        snprintf(path, sizeof path, "%s.%s%s" TRACE_SUFFIX, prefix, process_name().text, number);
        if (file_create_as(file, path))
            return true;
        if (errno != EEXIST)
            return false;
    }
    return false;
}

/* It also cuts off a half-written block. Neither needs disk space. */
void file_note_failure(struct file *file, int error)
{
    uint32_t write_errno = (uint32_t)error;

    bool is_noted = is_open(file) && ftruncate(file->descriptor, file->bytes) == 0 &&
                    pwrite(file->descriptor, &write_errno, sizeof write_errno,
                           offsetof(struct file_head, write_errno)) > 0;
    if (!is_noted)
        dprintf(STDERR_FILENO, "whywait: the recording stops here: %s\n", strerror(error));
}

bool file_cut(struct file *file, off_t bytes)
{
    file->bytes = bytes;
    return is_open(file) && ftruncate(file->descriptor, bytes) == 0;
}

bool file_append(struct file *file, uint32_t thread, const void *records, size_t bytes)
{
    size_t stored_bytes = ZSTD_compress2(compressor, block + sizeof(struct block_head),
                                         MAX_COMPRESSED_BYTES, records, bytes);
    if (ZSTD_isError(stored_bytes)) {
        file_note_failure(file, ENOMEM);
        return false;
    }

    struct block_head head = {
        .stored_bytes = (uint32_t)stored_bytes,
        .bytes = (uint32_t)bytes,
        .thread = thread,
    };
    memcpy(block, &head, sizeof head);

    /* This comes last, since the program may take over the descriptor at any moment. */
    if (!is_open(file))
        return false;

    if (!write_at_end(file, block, sizeof head + stored_bytes)) {
        file_note_failure(file, errno);
        return false;
    }
    return true;
}
