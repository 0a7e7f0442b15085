/* Any bytes as the records of a .wwt file that is analysed in slices, as a long one would be. */
#undef NDEBUG
#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "harness.h"
#include "job/slices.h"
#include "load/wwt/wwt.h"
#include "wire/trace_format.h"

/* So few launches make a slice that even a short input has several. */
#define SLICE_LAUNCHES "4"

static int recording_of(const uint8_t *records, size_t bytes)
{
    static struct __attribute__((packed)) {
        struct file_head head;
        struct block_head block;
        uint8_t stored[ZSTD_COMPRESSBOUND(BLOCK_MAX_BYTES)];
    } file = {.head = {.magic = TRACE_MAGIC, .version = TRACE_VERSION}};

    size_t stored_bytes = ZSTD_compress(file.stored, sizeof file.stored, records, bytes, 1);
    assert(!ZSTD_isError(stored_bytes));

    file.block = (struct block_head){(uint32_t)stored_bytes, (uint32_t)bytes, .thread = 0};
    return file_of((const uint8_t *)&file, sizeof file.head + sizeof file.block + stored_bytes);
}

static void report_on_slices(struct slices *w, void *closure)
{
    struct process_summary sum = analyse_slices(w, closure, 1);

    report_every_way(sum.analysis);
    analysis_free(sum.analysis);
    rank_summary_free(sum.rank);
}

/* fuzz_recording.c covers what is too short to be cut. */
static bool pass_over(struct trace *t, void *closure, struct error *err)
{
    (void)closure;
    (void)err;

    trace_close(t);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    struct diagnose_options options = {.profile = default_profile};
    struct load_request request = {
        .sink = pass_over,
        .slices_sink = report_on_slices,
        .closure = &options,
        .workers = 1,
    };
    struct error err;

    setenv("WHYWAIT_SLICE", SLICE_LAUNCHES, 1);
    if (bytes <= BLOCK_MAX_BYTES)
        wwt_load("input", recording_of(data, bytes), &request, &err);
    return 0;
}
