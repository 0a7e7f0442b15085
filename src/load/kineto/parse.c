/* The layout of a PyTorch trace, which is Chrome's trace event format:
 *
 *     {"deviceProperties": [{"id": 0, "name": "NVIDIA H100", "numSms": 132}],
 *      "distributedInfo": {"rank": 3, "world_size": 8},
 *      "traceEvents": [{"ph": "X", "cat": "kernel", "name": "gemm", "pid": 0, "tid": 7,
 *                       "ts": 1020.5, "dur": 880, "args": {"correlation": 11}}]}
 *
 * The oldest traces are the bare array of events. Keys may come in any order, and unknown ones are
 * skipped. Nothing is allocated for an event, as a file can have tens of millions. */
#include "load/kineto/parse.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "load/kineto/events.h"

/* Times are written in microseconds, which are 10^3 ns. */
enum { MICROSECOND_SCALE = 3 };

/* A hash that stands in for a pid or tid has this many bits, like a real one. */
enum { HASHED_ID_BITS = 31 };

/* Keeps one string of the current event, since a token lasts only until the next is scanned. */
struct text_buffer {
    char *at;
    size_t room;
};

struct parser {
    struct kineto_reader *reader;
    struct json_scanner *scanner;
    struct text_buffer name, args_name, call_stack, kind;
};

/* Tables of words hold each one's length, so that most comparisons end at that. */
#define WORD(literal)                                    \
    {                                                    \
        .text = (literal), .length = sizeof(literal) - 1 \
    }

static const struct {
    struct json_token name;
    enum event_category category;
} categories[] = {
    {WORD("cuda_runtime"), CATEGORY_CALL},
    {WORD("cuda_driver"), CATEGORY_CALL},
    {WORD("cpu_op"), CATEGORY_OPERATOR},
    {WORD("python_function"), CATEGORY_PYTHON_FUNCTION},
    {WORD("kernel"), CATEGORY_KERNEL},
    {WORD("gpu_memcpy"), CATEGORY_COPY},
    {WORD("gpu_memset"), CATEGORY_MEMSET},
    {WORD("cuda_sync"), CATEGORY_SYNC},
    {WORD("overhead"), CATEGORY_OVERHEAD},
    {WORD("user_annotation"), CATEGORY_ANNOTATION},
    {WORD("Trace"), CATEGORY_CAPTURE},
    {WORD("cuda_profiler_range"), CATEGORY_COUNTERS},

    /* The names of 2021 and 2022: */
    {WORD("Runtime"), CATEGORY_CALL},
    {WORD("Operator"), CATEGORY_OPERATOR},
    {WORD("Kernel"), CATEGORY_KERNEL},
    {WORD("Memcpy"), CATEGORY_COPY},
    {WORD("Memset"), CATEGORY_MEMSET},
};

/* A key, and the place in a struct where its number goes. */
struct number_field {
    struct json_token key;
    size_t offset;
};

/* Each is an int64_t. */
static const struct number_field argument_fields[] = {
    {WORD("External id"), offsetof(struct kineto_event, external_id)},
    {WORD("correlation"), offsetof(struct kineto_event, correlation)},
    {WORD("cbid"), offsetof(struct kineto_event, cbid)},
    {WORD("Python id"), offsetof(struct kineto_event, python_id)},
    {WORD("device"), offsetof(struct kineto_event, device)},
    {WORD("context"), offsetof(struct kineto_event, context)},
    {WORD("stream"), offsetof(struct kineto_event, stream)},
    {WORD("bytes"), offsetof(struct kineto_event, bytes)},
    {WORD("registers per thread"), offsetof(struct kineto_event, registers)},
    {WORD("shared memory"), offsetof(struct kineto_event, shared_bytes)},
    {WORD("wait_on_stream"), offsetof(struct kineto_event, record_stream)},
    {WORD("wait_on_cuda_event_record_corr_id"), offsetof(struct kineto_event, record_correlation)},
    {WORD("inDevice"), offsetof(struct kineto_event, device)},
    {WORD("inContext"), offsetof(struct kineto_event, context)},
    {WORD("fromDevice"), offsetof(struct kineto_event, from_device)},
    {WORD("toDevice"), offsetof(struct kineto_event, to_device)},
};

/* Each is a uint32_t. */
static const struct number_field device_fields[] = {
    {WORD("id"), offsetof(struct device, id)},
    {WORD("computeMajor"), offsetof(struct device, major)},
    {WORD("computeMinor"), offsetof(struct device, minor)},
    {WORD("numSms"), offsetof(struct device, sms)},
    {WORD("maxThreadsPerMultiprocessor"), offsetof(struct device, threads_per_sm)},
    {WORD("regsPerMultiprocessor"), offsetof(struct device, registers_per_sm)},
    {WORD("sharedMemPerMultiprocessor"), offsetof(struct device, shared_bytes_per_sm)},
    {WORD("maxThreadsPerBlock"), offsetof(struct device, threads_per_block)},
    {WORD("sharedMemPerBlockOptin"), offsetof(struct device, shared_bytes_per_block)},
};

static bool tokens_equal(struct json_token a, struct json_token b)
{
    return a.length == b.length && memcmp(a.text, b.text, a.length) == 0;
}

/* The member of `record` that `key` names, or NULL. */
static void *find_field(const struct number_field *fields, size_t count, struct json_token key,
                        void *record)
{
    for (size_t i = 0; i < count; i++)
        if (tokens_equal(fields[i].key, key))
            return (char *)record + fields[i].offset;
    return NULL;
}

static int64_t parse_number(struct json_scanner *s, int64_t otherwise)
{
    int64_t value = otherwise;
    json_token_number(json_scan_value(s), 0, &value);
    return value;
}

static int64_t parse_time_ns(struct json_scanner *s)
{
    int64_t ns = NO_TIME;
    json_token_number(json_scan_value(s), MICROSECOND_SCALE, &ns);
    return ns;
}

/* A pid or tid may be a word, such as "stream 20". Its hash then stands in for it. */
static int64_t id_of(struct json_token token)
{
    int64_t id;

    if (json_token_number(token, 0, &id))
        return id;
    return (int64_t)(hash_bytes(0, token.text, token.length) >> (64 - HASHED_ID_BITS));
}

static void parse_pid(struct json_scanner *s, struct kineto_event *e)
{
    struct json_token token = json_scan_value(s);
    struct rank_tag tag = tag_before(token);

    if (tag.text[0]) {
        size_t skipped = (size_t)min64((int64_t)strlen(tag.text) + 1, (int64_t)token.length);
        token.text += skipped;
        token.length -= skipped;
        e->tag = tag;
    }
    e->pid = id_of(token);
}

static char parse_phase(struct json_scanner *s)
{
    struct json_token phase = json_scan_value(s);
    return phase.length ? phase.text[0] : PHASE_NONE;
}

static enum event_category parse_category(struct json_scanner *s)
{
    struct json_token name = json_scan_value(s);

    for (size_t i = 0; i < COUNT_OF(categories); i++)
        if (tokens_equal(categories[i].name, name))
            return categories[i].category;
    return CATEGORY_UNUSED;
}

/* Returns a copy in `buffer`, with a NUL after it. */
static struct json_token parse_text(struct json_scanner *s, struct text_buffer *buffer)
{
    struct json_token token = json_scan_value(s);

    if (token.length >= buffer->room) {
        buffer->room = 2 * token.length + 1;
        buffer->at = xrealloc(buffer->at, buffer->room);
    }
    memcpy(buffer->at, token.text, token.length);
    buffer->at[token.length] = '\0';

    token.text = buffer->at;
    return token;
}

/* [x, y, z] */
static void parse_dimensions(struct json_scanner *s, int64_t dimensions[3])
{
    if (!json_scan_enter(s, '['))
        return;

    size_t count = 0;
    while (json_scan_element(s)) {
        int64_t extent = parse_number(s, 0);
        if (count < 3)
            dimensions[count++] = extent;
    }
}

static void parse_args(struct parser *p, struct kineto_event *e)
{
    struct json_scanner *s = p->scanner;
    struct json_token key;

    if (!json_scan_enter(s, '{'))
        return;

    while (json_scan_member(s, &key)) {
        int64_t *number = find_field(argument_fields, COUNT_OF(argument_fields), key, e);

        if (number)
            *number = parse_number(s, *number);
        else if (json_token_is(key, "grid"))
            parse_dimensions(s, e->grid);
        else if (json_token_is(key, "block"))
            parse_dimensions(s, e->block);
        else if (json_token_is(key, "name"))
            e->args_name = parse_text(s, &p->args_name);
        else if (json_token_is(key, "Call stack"))
            e->call_stack = parse_text(s, &p->call_stack);
        else if (json_token_is(key, "copy kind"))
            e->direction = kineto_direction_named(parse_text(s, &p->kind).text);
        else if (json_token_is(key, "src kind"))
            e->from_memory = kineto_memory_named(parse_text(s, &p->kind).text);
        else if (json_token_is(key, "dst kind") || json_token_is(key, "memory kind"))
            e->to_memory = kineto_memory_named(parse_text(s, &p->kind).text);
        else if (!kineto_parse_collective(s, key, &e->collective))
            json_scan_value(s);
    }
}

static void parse_event_member(struct parser *p, struct json_token key, struct kineto_event *e)
{
    struct json_scanner *s = p->scanner;

    if (json_token_is(key, "ph"))
        e->phase = parse_phase(s);
    else if (json_token_is(key, "cat"))
        e->category = parse_category(s);
    else if (json_token_is(key, "name"))
        e->name = parse_text(s, &p->name);
    else if (json_token_is(key, "ts"))
        e->start_ns = parse_time_ns(s);
    else if (json_token_is(key, "dur"))
        e->duration_ns = parse_time_ns(s);
    else if (json_token_is(key, "pid"))
        parse_pid(s, e);
    else if (json_token_is(key, "tid"))
        e->tid = id_of(json_scan_value(s));
    else if (json_token_is(key, "args"))
        parse_args(p, e);
    else
        json_scan_value(s);
}

/* The names of CUDA calls have no brackets of their own. Others may, as in "layer [L3]", unless the
 * calls have shown that this file tags its names. */
static void take_tag_from_name(struct parser *p, struct kineto_event *e)
{
    const struct kineto_processes *merged = p->reader->merged;
    bool may_be_tagged = e->category == CATEGORY_CALL || (merged && merged->list.at[0].tag.text[0]);
    if (!may_be_tagged || !e->name.length || !p->name.at || e->tag.text[0])
        return;

    e->tag = tag_after(e->name);
    if (e->tag.text[0]) {
        e->name.length -= strlen(e->tag.text) + 1;
        p->name.at[e->name.length] = '\0';
    }
}

static void parse_event(struct parser *p)
{
    struct kineto_event e = {
        .name = WORD(""),
        .start_ns = NO_TIME,
        .duration_ns = NO_TIME,
        .args_name = WORD(""),
        .call_stack = WORD(""),
        .device = NO_ID,
        .stream = NO_ID,
        .from_device = NO_ID,
        .to_device = NO_ID,
        .record_stream = NO_ID,
        .record_correlation = NO_ID,
    };
    struct json_token key;

    while (json_scan_member(p->scanner, &key))
        parse_event_member(p, key, &e);

    take_tag_from_name(p, &e);

    /* An event that the end of the file cuts in two is left out. */
    if (p->scanner->state == JSON_SCAN_OK)
        kineto_add_event(p->reader, &e);
}

static void parse_device(struct parser *p)
{
    struct json_scanner *s = p->scanner;
    struct device device = {.id = p->reader->devices.count};
    struct json_token key;

    while (json_scan_member(s, &key)) {
        uint32_t *number = find_field(device_fields, COUNT_OF(device_fields), key, &device);

        if (number) {
            *number = (uint32_t)parse_number(s, *number);
        } else if (json_token_is(key, "name")) {
            struct json_token name = json_scan_value(s);
            device.name = names_add_n(&p->reader->builder.trace->names, name.text, name.length);
        } else {
            json_scan_value(s);
        }
    }

    VEC_PUSH(&p->reader->devices, device);
}

/* Enters each object of an array, and has `parse_members` read it. */
static void parse_objects(struct parser *p, void (*parse_members)(struct parser *p))
{
    if (!json_scan_enter(p->scanner, '['))
        return;

    while (json_scan_element(p->scanner))
        if (json_scan_enter(p->scanner, '{'))
            parse_members(p);
}

static void parse_distributed_info(struct json_scanner *s, struct trace *t)
{
    struct json_token key;

    if (!json_scan_enter(s, '{'))
        return;

    while (json_scan_member(s, &key)) {
        if (json_token_is(key, "rank"))
            t->rank = clamp_rank(parse_number(s, -1));
        else if (json_token_is(key, "world_size"))
            t->job_size = clamp_rank(parse_number(s, 0));
        else
            json_scan_value(s);
    }
    t->waits_for_ranks = t->job_size > 1;
}

static void parse_top_level(struct parser *p)
{
    struct json_scanner *s = p->scanner;
    struct json_token key;

    if (!json_scan_enter(s, '{'))
        return;

    while (json_scan_member(s, &key)) {
        if (json_token_is(key, "traceEvents")) {
            parse_objects(p, parse_event);
        } else if (json_token_is(key, "deviceProperties")) {
            p->reader->is_from_pytorch = true;
            parse_objects(p, parse_device);
        } else if (json_token_is(key, "distributedInfo")) {
            parse_distributed_info(s, p->reader->builder.trace);
        } else {
            json_scan_value(s);
        }
    }
}

void kineto_parse(struct kineto_reader *reader, struct json_scanner *s)
{
    struct parser p = {.reader = reader, .scanner = s};

    if (json_scan_peek(s) == '[')
        parse_objects(&p, parse_event);
    else
        parse_top_level(&p);

    free(p.name.at);
    free(p.args_name.at);
    free(p.call_stack.at);
    free(p.kind.at);
}
