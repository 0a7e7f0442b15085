/* A killed program leaves half a block at the end, so all that precedes a bad block is kept. */
#include "load/wwt/read.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/progress.h"
#include "load/wwt/records.h"

static bool read_head(struct recording *r, struct block_file *file, struct error *err)
{
    struct stat status;
    struct file_head head;
    ssize_t got = pread(file->descriptor, &head, sizeof head, 0);

    if (got < 0 || fstat(file->descriptor, &status) != 0)
        return fail(err, "cannot read %s: %s", r->path, strerror(errno));
    if (!got)
        return fail(err, "%s is empty; was its disk full?", r->path);
    if ((size_t)got < sizeof head || memcmp(head.magic, TRACE_MAGIC, sizeof head.magic) != 0)
        return fail(err, "%s is no whywait trace, or is cut off inside its header", r->path);
    if (!head.version || head.version > TRACE_VERSION)
        return fail(err, "%s has trace format %u, and this whywait reads up to %d; use a newer one",
                    r->path, head.version, TRACE_VERSION);

    if (head.write_errno) {
        trace_incomplete(r->trace, NOTICE_PLAIN,
                         "the recording stopped early, and the program went on: %s",
                         strerror((int)head.write_errno));
        r->is_cut = true;
    }

    file->bytes = (uint64_t)status.st_size;
    return true;
}

struct recording *recording_open(const char *path, struct block_file *file, struct error *err)
{
    struct recording *r = recording_new(path);

    if (!read_head(r, file, err)) {
        recording_close(r);
        return NULL;
    }

    list_blocks(file);
    return r;
}

void recording_end_after(struct recording *r, const struct block_file *file, uint32_t blocks)
{
    r->is_damaged = blocks < file->blocks.count || file->has_impossible_head;
    r->intact_bytes = blocks ? block_end(&file->blocks.at[blocks - 1]) : sizeof(struct file_head);

    if (r->intact_bytes < file->bytes) {
        trace_incomplete(r->trace, r->is_damaged ? NOTICE_DAMAGED_FILE : NOTICE_CUT_FILE,
                         "the file is %s at byte %" PRIu64 "; this covers what precedes that",
                         r->is_damaged ? "damaged" : "cut off", r->intact_bytes);
        r->is_cut = true;
    }
}

/* False if a record reaches past the end of the block. */
static bool take_records(struct recording *r, uint32_t thread, struct record_cursor records)
{
    struct record_head head;

    for (const char *body; (body = next_record(&records, &head));)
        recording_take(r, thread, head, body);
    return !records.rest_bytes;
}

void recording_read(struct recording *r, const struct block_file *file)
{
    struct block_reader *reader = block_reader_new(file);
    uint32_t block = 0;

    for (struct record_cursor records; block < file->blocks.count; block++) {
        if (!read_block(reader, block, &records) ||
            !take_records(r, file->blocks.at[block].head.thread, records))
            break;
        progress_show("reading", r->path, block, file->blocks.count);
    }

    block_reader_free(reader);
    recording_end_after(r, file, block);
}
