/* The outer layers of a .wwt file: its head, its compressed blocks, and the records in a block.
 * A killed program leaves half a block at the end, so all that precedes a bad block is kept. */
#include "load/wwt/read.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "base/progress.h"
#include "load/wwt/records.h"

struct block_reader {
    FILE *file;
    ZSTD_DCtx *zstd;
    char *stored;  /* MAX_STORED_BYTES */
    char *records; /* BLOCK_MAX_BYTES */
};

enum block_status { BLOCK_INTACT, BLOCK_PAST_END, BLOCK_DAMAGED };

/* False if a record reaches past the end of the block. */
static bool take_records(struct recording *r, uint32_t thread, const char *records, size_t bytes)
{
    size_t at = 0;

    while (at < bytes) {
        struct record_head head;
        if (bytes - at < sizeof head)
            return false;
        memcpy(&head, records + at, sizeof head);
        at += sizeof head;

        if (head.bytes > bytes - at)
            return false;
        recording_take(r, thread, head, records + at);
        at += head.bytes;
    }
    return true;
}

static enum block_status read_block(struct recording *r, const struct block_reader *reader)
{
    struct block_head head;
    if (fread(&head, sizeof head, 1, reader->file) != 1)
        return BLOCK_PAST_END;

    if (head.stored_bytes > MAX_STORED_BYTES)
        return BLOCK_DAMAGED;
    if (fread(reader->stored, 1, head.stored_bytes, reader->file) < head.stored_bytes)
        return BLOCK_PAST_END;

    /* zstd returns its errors as huge sizes, which no block has. */
    size_t bytes = ZSTD_decompressDCtx(reader->zstd, reader->records, BLOCK_MAX_BYTES,
                                       reader->stored, head.stored_bytes);
    if (bytes != head.bytes || !take_records(r, head.thread, reader->records, bytes))
        return BLOCK_DAMAGED;

    r->intact_bytes += sizeof head + head.stored_bytes;
    return BLOCK_INTACT;
}

static void read_blocks(struct recording *r, FILE *file, uint64_t file_bytes)
{
    struct block_reader reader = {
        .file = file,
        .zstd = ZSTD_createDCtx(),
        .stored = xmalloc(MAX_STORED_BYTES),
        .records = xmalloc(BLOCK_MAX_BYTES),
    };

    enum block_status status = read_block(r, &reader);
    while (status == BLOCK_INTACT) {
        progress_show("reading", r->path, r->intact_bytes, file_bytes);
        status = read_block(r, &reader);
    }
    r->is_damaged = status == BLOCK_DAMAGED;

    ZSTD_freeDCtx(reader.zstd);
    free(reader.stored);
    free(reader.records);
}

static bool read_head(struct recording *r, FILE *file, struct error *err)
{
    struct file_head head;
    size_t got = fread(&head, 1, sizeof head, file);

    if (!got)
        return fail(err, "%s is empty; was its disk full?", r->path);
    if (got < sizeof head || memcmp(head.magic, TRACE_MAGIC, sizeof head.magic) != 0)
        return fail(err, "%s is no whywait trace, or is cut off inside its header", r->path);
    if (!head.version || head.version > TRACE_VERSION)
        return fail(err, "%s has trace format %u, and this whywait reads up to %d; use a newer one",
                    r->path, head.version, TRACE_VERSION);

    if (head.write_errno) {
        trace_incomplete(r->trace, "the recording stopped early, and the program went on: %s",
                         strerror((int)head.write_errno));
        r->is_cut = true;
    }

    r->intact_bytes = sizeof head;
    return true;
}

static bool read_file(struct recording *r, FILE *file, struct error *err)
{
    struct stat status;
    if (fstat(fileno(file), &status) != 0)
        return fail(err, "cannot read %s: %s", r->path, strerror(errno));
    if (!read_head(r, file, err))
        return false;

    uint64_t file_bytes = (uint64_t)status.st_size;
    read_blocks(r, file, file_bytes);

    if (r->intact_bytes < file_bytes) {
        trace_incomplete(r->trace,
                         "the file is %s at byte %" PRIu64 "; this covers what precedes that",
                         r->is_damaged ? "damaged" : "cut off", r->intact_bytes);
        r->is_cut = true;
    }
    return true;
}

struct recording *recording_open(const char *path, int descriptor, struct error *err)
{
    FILE *file = fdopen(descriptor, "rb");
    if (!file) {
        error_set(err, "cannot read %s: %s", path, strerror(errno));
        close(descriptor);
        return NULL;
    }

    struct recording *r = recording_new(path);
    bool was_read = read_file(r, file, err);
    fclose(file);

    if (!was_read) {
        recording_close(r);
        return NULL;
    }
    return r;
}
