/* The outer layer of a .wwt file: its head and its compressed blocks. Reading keeps all that
 * precedes a cut or a damaged block, and appending never touches what is there. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "base/progress.h"
#include "load/wwt/recording.h"

#define STORED_MAX_BYTES ZSTD_COMPRESSBOUND(BLOCK_MAX_BYTES)

static bool take_records(struct recording *r, uint32_t thread, const char *records, size_t bytes)
{
    struct record_head head;
    for (size_t at = 0; at < bytes; at += head.bytes) {
        if (bytes - at < sizeof head)
            return false;
        memcpy(&head, records + at, sizeof head);
        at += sizeof head;
        if (head.bytes > bytes - at)
            return false;
        recording_take(r, thread, head, records + at);
    }
    return true;
}

static void read_blocks(struct recording *r, FILE *file, uint64_t file_bytes)
{
    char *stored = xmalloc(STORED_MAX_BYTES), *records = xmalloc(BLOCK_MAX_BYTES);
    ZSTD_DCtx *zstd = ZSTD_createDCtx();
    struct block_head head;
    while (!r->is_damaged && fread(&head, sizeof head, 1, file) == 1) {
        r->is_damaged = head.stored_bytes > STORED_MAX_BYTES;
        if (r->is_damaged || fread(stored, 1, head.stored_bytes, file) < head.stored_bytes)
            break;
        size_t bytes =
            ZSTD_decompressDCtx(zstd, records, BLOCK_MAX_BYTES, stored, head.stored_bytes);
        r->is_damaged = bytes != head.bytes || !take_records(r, head.thread, records, bytes);
        r->whole_bytes += r->is_damaged ? 0 : sizeof head + head.stored_bytes;
        progress_show("reading", r->path, r->whole_bytes, file_bytes);
    }
    if (r->whole_bytes < file_bytes)
        trace_notice(r->trace, "the file is %s at byte %" PRIu64 "; this covers what precedes that",
                     r->is_damaged ? "damaged" : "cut off", r->whole_bytes);
    r->is_cut |= r->whole_bytes < file_bytes;
    ZSTD_freeDCtx(zstd);
    free(stored);
    free(records);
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
    if (head.write_errno)
        trace_notice(r->trace, "the recording stopped early, and the program went on: %s",
                     strerror((int)head.write_errno));
    r->is_cut = head.write_errno != 0;
    r->whole_bytes = sizeof head;
    return true;
}

struct recording *recording_open(const char *path, int descriptor, struct error *err)
{
    struct stat status;
    FILE *file = fdopen(descriptor, "rb");
    struct recording *r = xcalloc(1, sizeof *r);
    r->trace = trace_new(path);
    r->path = xstrdup(path);
    bool opened = (file && fstat(fileno(file), &status) == 0) ||
                  fail(err, "cannot read %s: %s", path, strerror(errno));
    if (opened && read_head(r, file, err)) {
        read_blocks(r, file, (uint64_t)status.st_size);
    } else {
        recording_close(r);
        r = NULL;
    }
    if (file)
        fclose(file);
    return r;
}

void recording_close(struct recording *r)
{
    if (!r)
        return;
    void *arrays[] = {r->path,      r->calls.at, r->open_calls.at, r->ranges.at, r->modules.at,
                      r->stacks.at, r->words.at, r->symbols.at,    r->shapes.at, r->appendix.at};
    struct map *maps[] = {&r->name_of,      &r->stack_of,   &r->python_of,
                          &r->shape_of,     &r->context_of, &r->open_call_of,
                          &r->last_read_of, &r->symbol_at,  &r->printers};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_free(maps[i]);
    trace_close(r->trace);
    free(r);
}

static void push_bytes(struct recording *r, const void *data, size_t bytes)
{
    if (!bytes)
        return;
    while (r->appendix.room < r->appendix.count + bytes)
        r->appendix.at = vec_doubled(r->appendix.at, &r->appendix.room, 1);
    memcpy(r->appendix.at + r->appendix.count, data, bytes);
    r->appendix.count += (uint32_t)bytes;
}

void recording_add(struct recording *r, enum record_kind kind, unsigned flags, const void *body,
                   size_t bytes, const char *first_text, const char *second_text)
{
    enum { MAX_TEXT = RECORD_MAX_BYTES / 2 - 128 };
    size_t first = first_text ? strnlen(first_text, MAX_TEXT) : 0;
    size_t second = second_text ? strnlen(second_text, MAX_TEXT) : 0;
    struct record_head head = {(uint16_t)kind, (uint16_t)flags,
                               (uint32_t)(bytes + first + (second_text != NULL) + second)};
    push_bytes(r, &head, sizeof head);
    uint32_t body_at = r->appendix.count;
    push_bytes(r, body, bytes);
    push_bytes(r, first_text, first);
    push_bytes(r, "", second_text != NULL);
    push_bytes(r, second_text, second);
    recording_take(r, 0, head, r->appendix.at + body_at);
}

/* As many whole records as fit in a block. */
static size_t next_block_bytes(const char *records, size_t left)
{
    size_t bytes = 0;
    while (bytes < left && bytes < BLOCK_MAX_BYTES - RECORD_MAX_BYTES) {
        struct record_head head;
        memcpy(&head, records + bytes, sizeof head);
        bytes += sizeof head + head.bytes;
    }
    return bytes;
}

static bool write_appendix(const struct recording *r, FILE *file)
{
    char *stored = xmalloc(STORED_MAX_BYTES);
    ZSTD_CCtx *zstd = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);
    bool written = true;
    for (size_t at = 0, bytes; written && at < r->appendix.count; at += bytes) {
        bytes = next_block_bytes(r->appendix.at + at, r->appendix.count - at);
        size_t packed = ZSTD_compress2(zstd, stored, STORED_MAX_BYTES, r->appendix.at + at, bytes);
        struct block_head head = {(uint32_t)packed, (uint32_t)bytes, 0};
        written = !ZSTD_isError(packed) && fwrite(&head, sizeof head, 1, file) == 1 &&
                  fwrite(stored, packed, 1, file) == 1;
    }
    ZSTD_freeCCtx(zstd);
    free(stored);
    return written;
}

bool recording_seal(struct recording *r, struct error *err)
{
    if (r->is_damaged)
        return fail(err, "%s is damaged, so its symbols are not saved", r->path);
    recording_add(r, RECORD_SEALED, 0, NULL, 0, NULL, NULL);
    /* Past the last whole block there is at most the torn one of a kill. */
    FILE *file = truncate(r->path, (off_t)r->whole_bytes) == 0 ? fopen(r->path, "abe") : NULL;
    bool written = file && write_appendix(r, file);
    if (file && fclose(file) == 0 && written)
        return true;
    error_set(err, "cannot save the symbols in %s: %s", r->path, strerror(errno));
    if (truncate(r->path, (off_t)r->whole_bytes) != 0)
        r->is_damaged = true;
    return false;
}
