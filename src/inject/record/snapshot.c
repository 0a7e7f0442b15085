/* A snapshot is a whole recording: the blocks that the file has so far, and one more that says why
 * it ends there. It makes no CUDA call, so the program and its trace are as they would have been.
 */
#include "inject/record/snapshot.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "inject/record/activity.h"
#include "inject/record/file.h"
#include "inject/record/now.h"
#include "inject/record/printing.h"
#include "inject/record/writer.h"
#include "wire/trace_format.h"

/* Work in flight gets so long to finish. A kernel may never end, or another thread never pause. */
#define LAST_WORK_NS (10 * SECOND)
#define LAST_WORK_POLL_NS (2 * MS)

enum { MAX_STORED_BYTES = ZSTD_COMPRESSBOUND(BLOCK_MAX_BYTES), MAX_LAST_RECORD_BYTES = 256 };

/* Returns NULL once all work has its record, or else a notice that says why some has not. */
static const char *collect_work(void)
{
    int64_t deadline_ns = now_ns() + LAST_WORK_NS;

    while (now_ns() < deadline_ns) {
        if (printing_is_pending())
            return "a kernel's output was pending, so the last GPU work is missing; wait for the "
                   "GPU before asking for the report";

        bool has_unfinished_records = activity_collect();
        if (!has_unfinished_records)
            return NULL;
        guest_sleep(LAST_WORK_POLL_NS);
    }
    return "the GPU was still busy when the report was asked for, so its last work is missing";
}

/* The writer may be in the middle of a block, which is left out. */
static bool copy_whole_blocks(FILE *from, FILE *to)
{
    char *stored = malloc(MAX_STORED_BYTES);
    if (!stored)
        return false;

    struct file_head file_head;
    if (fread(&file_head, sizeof file_head, 1, from) == 1)
        fwrite(&file_head, sizeof file_head, 1, to);

    struct block_head head;
    while (fread(&head, sizeof head, 1, from) == 1 && head.stored_bytes <= MAX_STORED_BYTES &&
           fread(stored, head.stored_bytes, 1, from) == 1) {
        fwrite(&head, sizeof head, 1, to);
        fwrite(stored, head.stored_bytes, 1, to);
    }

    free(stored);
    return !ferror(from);
}

static bool append_record(FILE *to, struct record_head head, const void *body)
{
    char record[MAX_LAST_RECORD_BYTES];
    char stored[ZSTD_COMPRESSBOUND(MAX_LAST_RECORD_BYTES)];

    memcpy(record, &head, sizeof head);
    memcpy(record + sizeof head, body, head.bytes);

    size_t bytes = sizeof head + head.bytes;
    size_t stored_bytes = ZSTD_compress(stored, sizeof stored, record, bytes, 1);
    if (ZSTD_isError(stored_bytes)) {
        errno = ENOMEM;
        return false;
    }

    struct block_head block = {.stored_bytes = (uint32_t)stored_bytes, .bytes = (uint32_t)bytes};
    return fwrite(&block, sizeof block, 1, to) == 1 && fwrite(stored, stored_bytes, 1, to) == 1;
}

static bool append_ending(FILE *to, const char *what_is_missing)
{
    struct time_record taken = {.at_ns = now_ns()};
    struct record_head head = {.kind = RECORD_SNAPSHOT, .bytes = sizeof taken};
    if (!append_record(to, head, &taken))
        return false;
    if (!what_is_missing)
        return true;

    struct record_head notice = {
        .kind = RECORD_NOTICE,
        .flags = NOTICE_IS_LAST,
        .bytes = (uint32_t)strlen(what_is_missing),
    };
    return append_record(to, notice, what_is_missing);
}

/* Returns 0 or an errno. */
static int write_copy(const char *path, const char *what_is_missing)
{
    FILE *from = fopen(file_path(), "re");
    if (!from)
        return errno;

    int error = 0;
    FILE *to = fopen(path, "wxe");
    if (!to || !copy_whole_blocks(from, to) || !append_ending(to, what_is_missing) || ferror(to))
        error = errno;

    if (to && fclose(to) != 0)
        error = errno;
    fclose(from);
    return error;
}

static int take_snapshot(const char *path)
{
    if (writer_state() == WRITER_NOT_STARTED)
        return SNAPSHOT_TOO_EARLY;

    const char *what_is_missing = NULL;
    if (writer_is_open()) {
        what_is_missing = collect_work();
        writer_flush();
    }
    if (writer_is_stuck())
        what_is_missing = "the trace's disk does not answer, so the last records are missing";

    int error = write_copy(path, what_is_missing);
    if (error)
        return -error;
    return writer_is_open() ? SNAPSHOT_TAKEN : SNAPSHOT_TOO_LATE;
}

int whywait_snapshot(const char *path)
{
    int host_errno = guest_enter();
    int result = take_snapshot(path);

    guest_leave(host_errno);
    return result;
}
