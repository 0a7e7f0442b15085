/* CUPTI completes its records in place, in the order of their launches, and stops at the first work
 * that has not finished (13.0). It gives no buffer back from there on, but what precedes that work
 * can be read: cuptiActivityGetNextRecord() refuses the first incomplete record.
 *
 * CUPTI may hold a lock of its own when it calls us. So it is never called under ours, and a lent
 * buffer is read from a copy. */
#include "inject/record/buffers.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "inject/record/activity_records.h"
#include "inject/record/correlation.h"
#include "inject/record/now.h"
#include "inject/record/nvidia.h"

enum { CLOCK_COMPARISONS = 3 };

/* Each thread fills a buffer of its own, and only a thread's oldest can have finished work. */
enum { MAX_READ_BUFFERS = 4 };

struct buffer {
    TAILQ_ENTRY(buffer) link;
    uint64_t serial;
    size_t bytes;
    size_t recorded;      /* so many of its first records are ours already */
    uint32_t correlation; /* of the last work among them, or 0 */
    _Alignas(ACTIVITY_RECORD_ALIGNMENT) uint8_t data[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static TAILQ_HEAD(, buffer) lent = TAILQ_HEAD_INITIALIZER(lent); /* oldest first */
static uint64_t last_serial;
static unsigned being_read; /* buffers that have just come back */

static _Atomic size_t lent_bytes;
static _Atomic uint64_t finished_work;

uint8_t *buffer_lend(size_t bytes)
{
    struct buffer *buffer = calloc(1, sizeof *buffer + bytes);
    if (!buffer)
        return NULL;
    buffer->bytes = bytes;
    lent_bytes += bytes;

    pthread_mutex_lock(&lock);
    buffer->serial = ++last_serial;
    TAILQ_INSERT_TAIL(&lent, buffer, link);
    pthread_mutex_unlock(&lock);
    return buffer->data;
}

/* What to add to CUPTI's times to get ours. Of a few comparisons, the quickest is the most exact.
 * CUPTI has a hook for a custom clock, but that zeroes kernel times from 12.6u2 to 13.1. */
static int64_t clock_offset_ns(void)
{
    int64_t quickest_ns = INT64_MAX;
    int64_t offset_ns = 0;

    for (int i = 0; i < CLOCK_COMPARISONS; i++) {
        uint64_t cupti_ns = 0;
        int64_t before_ns = now_ns();
        cupti.GetTimestamp(&cupti_ns);
        int64_t took_ns = now_ns() - before_ns;

        if (took_ns < quickest_ns) {
            quickest_ns = took_ns;
            offset_ns = before_ns + took_ns / 2 - (int64_t)cupti_ns;
        }
    }
    return offset_ns;
}

static bool next_record(uint8_t *data, size_t bytes, CUpti_Activity **record)
{
    return bytes > 0 && cupti.ActivityGetNextRecord(data, bytes, record) == CUPTI_SUCCESS;
}

/* Of the records in `data`, those numbered from `first` up to `end`. Returns the correlation of the
 * last finished work, or 0. */
static uint32_t record_range(uint8_t *data, size_t bytes, size_t first, size_t end)
{
    uint32_t correlation = 0;
    int64_t offset_ns = clock_offset_ns();
    CUpti_Activity *record = NULL;

    for (size_t i = 0; i < end && next_record(data, bytes, &record); i++) {
        if (i < first)
            continue;

        activity_record(record, offset_ns);
        if (activity_state(record) == ACTIVITY_FINISHED) {
            correlation = activity_correlation(record);
            finished_work++;
        }
    }
    return correlation;
}

void buffer_take_back(uint8_t *data, size_t used_bytes)
{
    if (!data)
        return;
    struct buffer *buffer = (struct buffer *)(data - offsetof(struct buffer, data));

    pthread_mutex_lock(&lock);
    TAILQ_REMOVE(&lent, buffer, link);
    being_read++;
    pthread_mutex_unlock(&lock);

    record_range(data, used_bytes, buffer->recorded, SIZE_MAX);
    lent_bytes -= buffer->bytes;
    free(buffer);

    pthread_mutex_lock(&lock);
    being_read--;
    pthread_mutex_unlock(&lock);
}

/* Needs the lock. The oldest buffer from that serial on, or NULL. */
static struct buffer *lent_from(uint64_t serial)
{
    struct buffer *buffer = TAILQ_FIRST(&lent);

    while (buffer && buffer->serial < serial)
        buffer = TAILQ_NEXT(buffer, link);
    return buffer;
}

/* CUPTI may be writing later records meanwhile. */
__attribute__((no_sanitize_thread)) static void copy_data(struct buffer *to,
                                                          const struct buffer *from)
{
    const volatile uint64_t *words = (const volatile uint64_t *)from->data;

    /* In rising order, so that a record's kind is read before its times. */
    for (size_t i = 0; i < from->bytes / sizeof *words; i++)
        ((uint64_t *)to->data)[i] = words[i];
}

/* Allocated; NULL if there is no such buffer, or no memory. */
static struct buffer *copy_lent_from(uint64_t serial)
{
    struct buffer *copy = NULL;

    pthread_mutex_lock(&lock);
    const struct buffer *buffer = lent_from(serial);
    if (buffer)
        copy = calloc(1, sizeof *copy + buffer->bytes + sizeof(CUpti_Activity));
    if (copy) {
        *copy = *buffer;
        copy_data(copy, buffer);
    }
    pthread_mutex_unlock(&lock);
    return copy;
}

static size_t count_finished(struct buffer *copy)
{
    CUpti_Activity *record = NULL;
    size_t count = 0;

    while (next_record(copy->data, copy->bytes, &record) &&
           activity_state(record) != ACTIVITY_UNFINISHED)
        count++;
    return count;
}

/* Makes the first `count` records ours to record, and returns how many of them were recorded
 * before. That is all of them if the buffer has come back meanwhile. */
static size_t claim(uint64_t serial, size_t count)
{
    size_t recorded = count;

    pthread_mutex_lock(&lock);
    struct buffer *buffer = lent_from(serial);
    if (buffer && buffer->serial == serial && buffer->recorded < count) {
        recorded = buffer->recorded;
        buffer->recorded = count;
    }
    pthread_mutex_unlock(&lock);
    return recorded;
}

static void note_read_until(uint64_t serial, uint32_t correlation)
{
    pthread_mutex_lock(&lock);
    struct buffer *buffer = lent_from(serial);
    if (buffer && buffer->serial == serial && correlation)
        buffer->correlation = correlation;
    pthread_mutex_unlock(&lock);
}

void buffers_read_lent(void)
{
    uint64_t serial = 0;

    for (int i = 0; i < MAX_READ_BUFFERS; i++) {
        struct buffer *copy = copy_lent_from(serial + 1);
        if (!copy)
            return;
        serial = copy->serial;

        size_t finished = count_finished(copy);
        size_t recorded = claim(serial, finished);
        if (recorded < finished)
            note_read_until(serial, record_range(copy->data, copy->bytes, recorded, finished));
        free(copy);
    }
}

size_t buffers_lent_bytes(void)
{
    return lent_bytes;
}

uint64_t buffers_newest(void)
{
    pthread_mutex_lock(&lock);
    uint64_t serial = last_serial;
    pthread_mutex_unlock(&lock);
    return serial;
}

bool buffers_hold_work(uint64_t last_buffer, uint32_t last_correlation)
{
    pthread_mutex_lock(&lock);
    bool may_hold = being_read > 0;

    for (const struct buffer *buffer = TAILQ_FIRST(&lent); buffer && buffer->serial <= last_buffer;
         buffer = TAILQ_NEXT(buffer, link))
        may_hold |=
            !buffer->correlation || !is_later_correlation(buffer->correlation, last_correlation);
    pthread_mutex_unlock(&lock);
    return may_hold;
}

uint64_t buffers_progress(void)
{
    return finished_work;
}
