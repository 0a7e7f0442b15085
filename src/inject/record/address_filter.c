/* A loop hands its kernels thousands of sets, so looking one up is a cache miss. That is why it is
 * left to the writer's thread. */
#include "inject/record/address_filter.h"

#include <string.h>

#include "inject/record/preamble.h"

enum { WRITTEN_SLOTS = 1 << 16 };

/* A set that has lost its slot to another is written again, which does no harm. */
static bool is_repeat(const char *record)
{
    static uint64_t written[WRITTEN_SLOTS];

    struct addresses_record head;
    memcpy(&head, record + sizeof(struct record_head), sizeof head);

    /* Each file that begins in mid-run needs it anew. */
    uint64_t mark = head.key + 2 * (uint64_t)preambles_written;
    uint64_t *slot = &written[head.key / 2 % WRITTEN_SLOTS];
    if (*slot == mark)
        return true;

    *slot = mark;
    return false;
}

size_t addresses_drop_repeats(char *records, size_t bytes)
{
    size_t kept_bytes = 0;

    for (size_t at = 0; at < bytes;) {
        struct record_head head = record_head_at(records + at);
        size_t record_bytes = sizeof head + head.bytes;

        if (head.kind != RECORD_ADDRESSES || !is_repeat(records + at)) {
            memmove(records + kept_bytes, records + at, record_bytes);
            kept_bytes += record_bytes;
        }
        at += record_bytes;
    }
    return kept_bytes;
}
