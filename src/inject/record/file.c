/* Writes blocks to the trace file. The file always ends with a whole block, unless we are killed
 * in the middle of one. */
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

/* Out of the way of programs that count on getting the lowest descriptors. */
enum { HIGH_DESCRIPTOR = 512 };

static char path[PATH_MAX];
static int descriptor = -1;
static struct stat identity;
static off_t file_bytes;
static ZSTD_CCtx *compressor;
static char *block;

static bool open_high(int flags)
{
    int low = open(path, O_WRONLY | O_CLOEXEC | flags, 0666);
    if (low < 0)
        return false;
    descriptor = fcntl(low, F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR);
    if (descriptor < 0)
        descriptor = low;
    else
        close(low);
    return fstat(descriptor, &identity) == 0;
}

/* The program may have closed our descriptor, and have a file of its own under that number. */
static bool still_ours(void)
{
    struct stat now;
    return fstat(descriptor, &now) == 0 && now.st_dev == identity.st_dev &&
           now.st_ino == identity.st_ino;
}

static bool write_at_end(const void *data, size_t bytes)
{
    struct rlimit limit; /* past it the kernel would send SIGXFSZ */
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && (rlim_t)file_bytes + bytes > limit.rlim_cur) {
        errno = EFBIG;
        return false;
    }
    for (size_t done = 0; done < bytes;) {
        ssize_t wrote =
            pwrite(descriptor, (const char *)data + done, bytes - done, file_bytes + (off_t)done);
        if (wrote < 0 && errno != EINTR)
            return false;
        done += wrote < 0 ? 0 : (size_t)wrote;
    }
    file_bytes += (off_t)bytes;
    return true;
}

/* An exec keeps the pid, so the name may be taken. */
static bool open_new(const char *prefix)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    host[strcspn(host, "./")] = '\0';
    for (int attempt = 0; attempt < 1000; attempt++) {
        snprintf(path, sizeof path, "%s.%s.%d%s%.0d" TRACE_SUFFIX, prefix, host, (int)getpid(),
                 attempt ? "-" : "", attempt);
        if (open_high(O_CREAT | O_EXCL))
            return true;
        if (errno != EEXIST)
            break;
    }
    return false;
}

bool file_create(const char *prefix)
{
    static const struct file_head head = {TRACE_MAGIC, TRACE_VERSION, 0};
    compressor = ZSTD_createCCtx();
    block = malloc(sizeof(struct block_head) + ZSTD_COMPRESSBOUND(BLOCK_MAX_BYTES));
    if (!compressor || !block || !open_new(prefix))
        return false;
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_checksumFlag, 1);
    return write_at_end(&head, sizeof head);
}

static bool give_up(int reason)
{
    uint32_t write_errno = (uint32_t)reason;
    bool noted = ftruncate(descriptor, file_bytes) == 0 &&
                 pwrite(descriptor, &write_errno, sizeof write_errno,
                        offsetof(struct file_head, write_errno)) > 0;
    if (!noted)
        dprintf(STDERR_FILENO, "whywait: the recording stops here: %s\n", strerror(reason));
    return false;
}

bool file_append(uint32_t thread, const void *records, size_t bytes)
{
    if (!still_ours() && !open_high(0))
        return false;
    size_t stored = ZSTD_compress2(compressor, block + sizeof(struct block_head),
                                   ZSTD_COMPRESSBOUND(BLOCK_MAX_BYTES), records, bytes);
    if (ZSTD_isError(stored))
        return give_up(ENOMEM);
    struct block_head head = {(uint32_t)stored, (uint32_t)bytes, thread};
    memcpy(block, &head, sizeof head);
    return write_at_end(block, sizeof head + stored) || give_up(errno);
}
