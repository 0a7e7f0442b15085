/* Each block is looked through once, and then appended to every file. */
#include "inject/record/sinks.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

#include "api/api.h"
#include "inject/record/correlation.h"
#include "inject/record/pieces.h"
#include "inject/record/preamble.h"
#include "inject/record/ring.h"

enum sink_state { SINK_FREE, SINK_OPEN, SINK_ENDED, SINK_FAILED };

struct sink {
    struct file file;
    struct pieces pieces;
    _Atomic enum sink_state state;

    /* Once it has ended: */
    uint32_t last_correlation;
    int64_t end_ns;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct sink sinks[MAX_SINKS];
static bool is_mid_run;           /* records have passed */
static uint32_t last_correlation; /* of the calls among them */

static void check(struct sink *sink, bool was_written)
{
    if (!was_written)
        sink->state = SINK_FAILED;
}

static int open_locked(const char *prefix, int64_t at_ns, int64_t keep_ns)
{
    int index = 0;
    while (index < MAX_SINKS && sinks[index].state != SINK_FREE)
        index++;

    if (index == MAX_SINKS) {
        errno = EMFILE;
        return NO_SINK;
    }

    struct sink *sink = &sinks[index];
    if (!file_create(&sink->file, prefix))
        return NO_SINK;

    sink->state = SINK_OPEN;
    pieces_start(&sink->pieces, &sink->file, keep_ns, at_ns);
    if (is_mid_run)
        check(sink, preamble_write(&sink->file, at_ns));
    return index;
}

int sink_open(const char *prefix, int64_t at_ns, int64_t keep_ns)
{
    pthread_mutex_lock(&lock);
    int index = open_locked(prefix, at_ns, keep_ns);
    pthread_mutex_unlock(&lock);
    return index;
}

bool sink_works(int index)
{
    enum sink_state state = sinks[index].state;

    return state == SINK_OPEN || state == SINK_ENDED;
}

bool sinks_are_open(void)
{
    for (int index = 0; index < MAX_SINKS; index++)
        if (sink_works(index))
            return true;
    return false;
}

uint32_t sink_end(int index, int64_t at_ns)
{
    struct sink *sink = &sinks[index];
    struct time_record end = {.at_ns = at_ns};

    pthread_mutex_lock(&lock);
    if (sink->state == SINK_OPEN) {
        sink->state = SINK_ENDED;
        sink->end_ns = at_ns;
        sink->last_correlation = last_correlation;
        check(sink,
              file_append_record(&sink->file, NO_THREAD, RECORD_WINDOW_END, 0, &end, sizeof end));
    }

    uint32_t correlation = last_correlation;
    pthread_mutex_unlock(&lock);
    return correlation;
}

void sink_close(int index, const char *what_is_missing)
{
    struct sink *sink = &sinks[index];

    pthread_mutex_lock(&lock);
    if (sink_works(index) && what_is_missing)
        file_append_record(&sink->file, NO_THREAD, RECORD_NOTICE, NOTICE_IS_LAST, what_is_missing,
                           strlen(what_is_missing));
    if (sink->state != SINK_FREE)
        file_close(&sink->file);

    sink->state = SINK_FREE;
    pthread_mutex_unlock(&lock);
}

/* Bodies have no alignment in a block. */
static uint32_t field_at(const char *record, size_t offset)
{
    uint32_t field;

    memcpy(&field, record + sizeof(struct record_head) + offset, sizeof field);
    return field;
}

/* Returns whether it was more than a poll. */
static bool note_call(const char *record)
{
    uint32_t correlation = field_at(record, offsetof(struct call_record, correlation));

    if (correlation && (!last_correlation || is_later_correlation(correlation, last_correlation)))
        last_correlation = correlation;
    return field_at(record, offsetof(struct call_record, result)) != RESULT_NOT_READY;
}

/* A program that hangs goes on leaving these. */
static bool comes_while_idle(enum record_kind kind)
{
    return kind == RECORD_SAMPLE || kind == RECORD_ALIVE || kind == RECORD_OPEN_CALL ||
           kind == RECORD_CLOCK || kind == RECORD_CALENDAR || kind == RECORD_COST ||
           kind == RECORD_MARK || kind == RECORD_THREAD;
}

/* Keeps the block's definitions, and returns whether it shows the program at work. */
static bool look_through(const char *records, size_t bytes)
{
    bool has_work = false;

    for (size_t at = 0; at < bytes;) {
        struct record_head head = record_head_at(records + at);

        if (head.kind == RECORD_CALL)
            has_work |= note_call(records + at);
        else if (is_definition(head))
            preamble_add(head, records + at);
        else
            has_work |= !comes_while_idle(head.kind);
        at += sizeof head + head.bytes;
    }
    return has_work;
}

static bool is_still_wanted(const struct sink *sink, struct record_head head, const char *record)
{
    struct migration_record migration;

    switch (head.kind) {
    case RECORD_KERNEL:
    case RECORD_GRAPH_RUN:
    case RECORD_COPY:
    case RECORD_MEMSET:
        return !is_later_correlation(field_at(record, offsetof(struct op_record, correlation)),
                                     sink->last_correlation);
    case RECORD_MARK:
        return !is_later_correlation(field_at(record, offsetof(struct mark_record, correlation)),
                                     sink->last_correlation);
    case RECORD_MIGRATION:
        memcpy(&migration, record + sizeof head, sizeof migration);
        return migration.start_ns < sink->end_ns;
    default:
        return head.kind == RECORD_DROPPED || is_definition(head);
    }
}

static bool write_last_work(struct sink *sink, uint32_t thread, const char *records, size_t bytes)
{
    static char wanted[RING_MAX_BYTES];
    size_t wanted_bytes = 0;

    for (size_t at = 0; at < bytes;) {
        struct record_head head = record_head_at(records + at);
        size_t record_bytes = sizeof head + head.bytes;

        if (is_still_wanted(sink, head, records + at)) {
            memcpy(wanted + wanted_bytes, records + at, record_bytes);
            wanted_bytes += record_bytes;
        }
        at += record_bytes;
    }
    return wanted_bytes == 0 || file_append(&sink->file, thread, wanted, wanted_bytes);
}

void sinks_write(uint32_t thread, const void *records, size_t bytes)
{
    pthread_mutex_lock(&lock);
    bool has_work = look_through(records, bytes);
    is_mid_run = true;

    for (struct sink *sink = sinks; sink < sinks + MAX_SINKS; sink++) {
        if (sink->state == SINK_OPEN) {
            sink->pieces.has_work |= has_work;
            check(sink, file_append(&sink->file, thread, records, bytes));
        } else if (sink->state == SINK_ENDED) {
            check(sink, write_last_work(sink, thread, records, bytes));
        }
    }
    pthread_mutex_unlock(&lock);
}

void sinks_tick(int64_t at_ns)
{
    pthread_mutex_lock(&lock);
    for (struct sink *sink = sinks; sink < sinks + MAX_SINKS; sink++)
        if (sink->state == SINK_OPEN)
            check(sink, pieces_tend(&sink->pieces, &sink->file, at_ns));
    pthread_mutex_unlock(&lock);
}

void sinks_forget(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;

    for (struct sink *sink = sinks; sink < sinks + MAX_SINKS; sink++)
        if (sink->state != SINK_FREE)
            sink->state = SINK_FAILED;
}
