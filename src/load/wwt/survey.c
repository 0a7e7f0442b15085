/* Blocks are decompressed side by side, and looked through in the order of the file. */
#include "load/wwt/survey.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/progress.h"
#include "base/threads.h"
#include "load/wwt/records.h"

/* A program that keeps handing new addresses to its kernels has no end of such lists. Beyond these,
 * a slice knows only the lists in its own blocks, and takes the others for unread. */
enum { MAX_LASTING_ADDRESS_LISTS = 1 << 15 };

/* Which clock reads follow each other is plain after a few rounds. */
enum { MAX_READS_OF_PAIR = 8 };

/* So many records of each kind of cost give its median as well as all would. */
enum { MAX_KEPT_COSTS = 1 << 14 };

struct surveyor {
    struct survey *s;
    struct recording *r;
    const struct block_file *file;

    atomic_uint next_block;
    struct turns turns; /* guards all that follows, and the survey */
    bool met_damage;
    int64_t first_call_ns;
    struct map failed_stacks; /* a set */
    struct map last_read_of;  /* by thread: its stack */
    struct map reads_of_pair; /* by the stacks of two reads in a row */
    uint64_t costs_seen[2];   /* by whether they are of counted launches */
};

static void keep(struct survey *s, uint32_t thread, struct record_head head, const char *body)
{
    push_bytes(&s->lasting, &thread, sizeof thread);
    push_bytes(&s->lasting, &head, sizeof head);
    push_bytes(&s->lasting, body, head.bytes);
}

static void note_call(struct surveyor *v, uint32_t thread, struct record_head head,
                      const char *body, int64_t start_ns)
{
    struct call_record call = {0};

    PEEK(body, head, call, name);
    PEEK(body, head, call, stack);
    PEEK(body, head, call, result);
    raw_recurrences_add(&v->s->statements, call.name, call.stack, start_ns);
    if (head.flags & CALL_RECORD_COUNTED)
        v->s->has_counted_launches = true;
    if (!v->s->first_thread || start_ns < v->first_call_ns) {
        v->s->first_thread = thread;
        v->first_call_ns = start_ns;
    }

    if (call.result && map_get(&v->failed_stacks, call.stack) == NONE) {
        map_set(&v->failed_stacks, call.stack, true);
        recording_take(v->r, thread, head, body);
    }
}

static void note_clock_read(struct surveyor *v, uint32_t thread, struct record_head head,
                            const char *body)
{
    struct clock_record read = {0};
    PEEK(body, head, read, stack);

    uint64_t pair = key_pair(map_get(&v->last_read_of, thread), read.stack);
    uint32_t reads = map_get_or(&v->reads_of_pair, pair, 0);

    map_set(&v->last_read_of, thread, read.stack);
    if (reads < MAX_READS_OF_PAIR) {
        map_set(&v->reads_of_pair, pair, reads + 1);
        recording_take(v->r, thread, head, body);
    }
}

static void note_instant(struct surveyor *v, uint32_t thread, struct record_head head,
                         const char *body, int64_t at_ns)
{
    struct range_record range = {0};

    if (head.kind == RECORD_CLOCK) {
        note_clock_read(v, thread, head, body);
    } else if (head.kind == RECORD_SAMPLE) {
        v->s->has_samples = true;
    } else if (head.kind == RECORD_COLLECTIVE) {
        v->s->has_collectives = true;
    } else if (head.kind == RECORD_RANGE && head.flags & RANGE_OPENS) {
        PEEK(body, head, range, name);
        raw_recurrences_add(&v->s->ranges, range.name, 0, at_ns);
    }
}

static void note_event(struct surveyor *v, uint32_t thread, struct record_head head,
                       const char *body, struct block_times *times)
{
    enum record_role role = role_of(head.kind, head.flags);
    struct extent extent = extent_of(role, head, body);
    struct extent *of_block = role == ROLE_OP ? &times->of_ops : &times->of_others;

    of_block->start_ns = min64(of_block->start_ns, extent.start_ns);
    of_block->end_ns = max64(of_block->end_ns, extent.end_ns);

    density_add(&v->s->density, extent, head.kind == RECORD_CALL);

    if (head.kind == RECORD_CALL)
        note_call(v, thread, head, body, extent.start_ns);
    else if (role == ROLE_INSTANT)
        note_instant(v, thread, head, body, extent.start_ns);
}

static void note_addresses(struct surveyor *v, uint32_t thread, struct record_head head,
                           const char *body)
{
    uint32_t known = v->r->address_lists.count;
    if (known == MAX_LASTING_ADDRESS_LISTS)
        return;

    recording_take(v->r, thread, head, body);
    if (v->r->address_lists.count > known)
        keep(v->s, thread, head, body);
}

/* Reservoir sampling: each record is as likely to be kept as any other. */
static void note_cost(struct surveyor *v, uint32_t thread, struct record_head head,
                      const char *body)
{
    bool is_counted = head.flags & COST_OF_COUNTED;
    cost_records *kept = is_counted ? &v->r->counted_costs : &v->r->costs;
    uint64_t seen = ++v->costs_seen[is_counted];

    recording_take(v->r, thread, head, body);
    if (kept->count > MAX_KEPT_COSTS) {
        uint64_t place = min_unsigned(hash_word(0, seen) % seen, MAX_KEPT_COSTS);

        kept->at[place] = kept->at[--kept->count];
    }
}

/* False if a record reaches past the end of the block. */
static bool look_through(struct surveyor *v, uint32_t thread, struct record_cursor records)
{
    struct block_times times = {{INT64_MAX, INT64_MIN}, {INT64_MAX, INT64_MIN}};
    struct record_head head;

    for (const char *body; (body = next_record(&records, &head));) {
        enum record_role role = role_of(head.kind, head.flags);

        if (role >= ROLE_INSTANT)
            note_event(v, thread, head, body, &times);
        else if (head.kind == RECORD_ADDRESSES)
            note_addresses(v, thread, head, body);
        else if (head.kind == RECORD_COST)
            note_cost(v, thread, head, body);
        else if (role == ROLE_LASTING || role == ROLE_TOTAL)
            recording_take(v->r, thread, head, body);

        if (role == ROLE_LASTING)
            keep(v->s, thread, head, body);
    }

    if (!records.rest_bytes)
        VEC_PUSH(&v->s->blocks, times);
    return !records.rest_bytes;
}

static void *survey_blocks(void *closure)
{
    struct surveyor *v = closure;
    struct block_reader *reader = block_reader_new(v->file);
    uint32_t count = v->file->blocks.count;

    for (uint32_t block; (block = atomic_fetch_add(&v->next_block, 1)) < count;) {
        struct record_cursor records;
        bool is_intact = read_block(reader, block, &records);

        turn_begin(&v->turns, block);
        if (v->met_damage || !is_intact)
            v->met_damage = true;
        else
            v->met_damage = !look_through(v, v->file->blocks.at[block].head.thread, records);
        turn_end(&v->turns);

        progress_show("reading", v->r->path, block, count);
    }

    block_reader_free(reader);
    return NULL;
}

void survey_file(struct survey *s, struct recording *r, const struct block_file *file,
                 uint32_t workers)
{
    struct surveyor v = {.s = s, .r = r, .file = file, .turns = TURNS_INITIALIZER};

    run_workers(workers, survey_blocks, &v);
    recording_end_after(r, file, s->blocks.count);

    map_free(&v.failed_stacks);
    map_free(&v.last_read_of);
    map_free(&v.reads_of_pair);
}

void survey_add_appendix(struct survey *s, const struct recording *r)
{
    struct record_cursor records = {r->appendix.at, r->appendix.count};
    struct record_head head;

    for (const char *body; (body = next_record(&records, &head));)
        keep(s, 0, head, body);
}

void survey_replay(const struct survey *s, struct recording *r, bool with_stacks)
{
    struct record_cursor records = {s->lasting.at, s->lasting.count};

    while (records.rest_bytes) {
        uint32_t thread;
        struct record_head head;

        memcpy(&thread, records.rest, sizeof thread);
        records.rest += sizeof thread;
        records.rest_bytes -= sizeof thread;

        const char *body = next_record(&records, &head);
        if (body && (with_stacks || head.kind != RECORD_STACK))
            recording_take(r, thread, head, body);
    }
}

void survey_free(struct survey *s)
{
    free(s->lasting.at);
    free(s->blocks.at);
    density_free(&s->density);
    raw_recurrences_free(&s->statements);
    raw_recurrences_free(&s->ranges);
}
