/* The layout of a PyTorch trace. Keys may come in any order, and unknown ones are skipped. */
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "load/kineto/kineto.h"

#define WORD(text) text, sizeof(text) - 1

/* A key, and where in a struct its number goes. */
struct field {
    const char *key;
    size_t length, offset;
};

static const struct field argument_fields[] = {
    {WORD("External id"), offsetof(struct event, external_id)},
    {WORD("correlation"), offsetof(struct event, correlation)},
    {WORD("cbid"), offsetof(struct event, cbid)},
    {WORD("Python id"), offsetof(struct event, python_id)},
    {WORD("device"), offsetof(struct event, device)},
    {WORD("context"), offsetof(struct event, context)},
    {WORD("stream"), offsetof(struct event, stream)},
    {WORD("bytes"), offsetof(struct event, bytes)},
    {WORD("registers per thread"), offsetof(struct event, registers)},
    {WORD("shared memory"), offsetof(struct event, shared_bytes)},
    {WORD("wait_on_stream"), offsetof(struct event, event_stream)},
    {WORD("wait_on_cuda_event_record_corr_id"), offsetof(struct event, event_correlation)},
    {0},
};

static const struct field device_fields[] = {
    {WORD("id"), offsetof(struct device, id)},
    {WORD("computeMajor"), offsetof(struct device, major)},
    {WORD("computeMinor"), offsetof(struct device, minor)},
    {WORD("numSms"), offsetof(struct device, sms)},
    {WORD("maxThreadsPerMultiprocessor"), offsetof(struct device, threads_per_sm)},
    {WORD("regsPerMultiprocessor"), offsetof(struct device, registers_per_sm)},
    {WORD("sharedMemPerMultiprocessor"), offsetof(struct device, shared_bytes_per_sm)},
    {WORD("maxThreadsPerBlock"), offsetof(struct device, threads_per_block)},
    {WORD("sharedMemPerBlockOptin"), offsetof(struct device, shared_bytes_per_block)},
    {0},
};

/* The member of `record` that `key` names, or NULL. */
static void *member_for(const struct field *field, struct json_token key, void *record)
{
    for (; field->key; field++)
        if (field->length == key.length && memcmp(field->key, key.text, key.length) == 0)
            return (char *)record + field->offset;
    return NULL;
}

static int64_t scan_number(struct json_scanner *s, int shift, int64_t otherwise)
{
    int64_t value;
    return json_token_number(json_scan_value(s), shift, &value) ? value : otherwise;
}

static int64_t scan_microseconds(struct json_scanner *s)
{
    return scan_number(s, 3, NO_TIME);
}

static int64_t scan_id(struct json_scanner *s)
{
    struct json_token token = json_scan_value(s);
    int64_t id;
    return json_token_number(token, 0, &id)
               ? id
               : (int64_t)(hash_bytes(0, token.text, token.length) >> 33);
}

static uint32_t scan_name(struct json_scanner *s, struct trace *t)
{
    struct json_token token = json_scan_value(s);
    return names_add_n(&t->names, token.text, token.length);
}

static void keep_token(struct text *text, struct json_token token)
{
    if (token.length >= text->room)
        text->at = xrealloc(text->at, text->room = 2 * token.length + 1);
    memcpy(text->at, token.text, token.length);
    text->at[text->length = token.length] = '\0';
}

static void scan_shape(struct json_scanner *s, int64_t shape[3])
{
    if (!json_scan_enter(s, '['))
        return;
    for (size_t i = 0; json_scan_element(s); i++) {
        int64_t extent = scan_number(s, 0, 0);
        if (i < 3)
            shape[i] = extent;
    }
}

static void scan_arguments(struct kineto *k, struct json_scanner *s, struct event *e)
{
    if (!json_scan_enter(s, '{'))
        return;
    for (struct json_token key; json_scan_member(s, &key);) {
        int64_t *number = member_for(argument_fields, key, e);
        if (number)
            *number = scan_number(s, 0, *number);
        else if (json_token_is(key, "grid"))
            scan_shape(s, e->grid);
        else if (json_token_is(key, "block"))
            scan_shape(s, e->block);
        else if (json_token_is(key, "name"))
            keep_token(&k->args_name, json_scan_value(s));
        else if (json_token_is(key, "Call stack"))
            keep_token(&k->call_stack, json_scan_value(s));
        else
            json_scan_value(s);
    }
}

static void scan_event_member(struct kineto *k, struct json_scanner *s, struct event *e,
                              struct json_token key)
{
    if (json_token_is(key, "ph")) {
        struct json_token phase = json_scan_value(s);
        e->phase = phase.length ? *phase.text : '\0';
    } else if (json_token_is(key, "cat")) {
        e->category = kineto_category(json_scan_value(s));
    } else if (json_token_is(key, "name")) {
        keep_token(&k->name, json_scan_value(s));
    } else if (json_token_is(key, "ts")) {
        e->start_ns = scan_microseconds(s);
    } else if (json_token_is(key, "dur")) {
        e->duration_ns = scan_microseconds(s);
    } else if (json_token_is(key, "pid")) {
        e->pid = scan_id(s);
    } else if (json_token_is(key, "tid")) {
        e->tid = scan_id(s);
    } else if (json_token_is(key, "args")) {
        scan_arguments(k, s, e);
    } else {
        json_scan_value(s);
    }
}

static void scan_event(struct kineto *k, struct json_scanner *s)
{
    const struct json_token nothing = {"", 0};
    struct event e = {.start_ns = NO_TIME, .duration_ns = NO_TIME};
    e.device = e.stream = e.event_stream = e.event_correlation = -1;
    keep_token(&k->name, nothing);
    keep_token(&k->args_name, nothing);
    keep_token(&k->call_stack, nothing);
    for (struct json_token key; json_scan_member(s, &key);)
        scan_event_member(k, s, &e, key);
    if (s->state == JSON_SCAN_OK)
        kineto_add(k, &e);
}

static void scan_device(struct kineto *k, struct json_scanner *s)
{
    struct device device = {.id = k->devices.count};
    for (struct json_token key; json_scan_member(s, &key);) {
        uint32_t *number = member_for(device_fields, key, &device);
        if (number)
            *number = (uint32_t)scan_number(s, 0, *number);
        else if (json_token_is(key, "name"))
            device.name = scan_name(s, k->b.t);
        else
            json_scan_value(s);
    }
    VEC_PUSH(&k->devices, device);
}

static void scan_objects(struct kineto *k, struct json_scanner *s,
                         void (*scan_members)(struct kineto *, struct json_scanner *))
{
    if (json_scan_enter(s, '['))
        while (json_scan_element(s))
            if (json_scan_enter(s, '{'))
                scan_members(k, s);
}

static void scan_job(struct trace *t, struct json_scanner *s)
{
    if (!json_scan_enter(s, '{'))
        return;
    for (struct json_token key; json_scan_member(s, &key);) {
        if (json_token_is(key, "rank"))
            t->rank = (int32_t)max64(-1, min64(scan_number(s, 0, -1), INT32_MAX));
        else if (json_token_is(key, "world_size"))
            t->uses_mpi = scan_number(s, 0, 0) > 1;
        else
            json_scan_value(s);
    }
}

void kineto_scan(struct kineto *k, struct json_scanner *s)
{
    if (json_scan_peek(s) == '[') {
        scan_objects(k, s, scan_event);
        return;
    }
    if (!json_scan_enter(s, '{'))
        return;
    for (struct json_token key; json_scan_member(s, &key);) {
        k->from_pytorch |= json_token_is(key, "deviceProperties");
        if (json_token_is(key, "traceEvents"))
            scan_objects(k, s, scan_event);
        else if (json_token_is(key, "deviceProperties"))
            scan_objects(k, s, scan_device);
        else if (json_token_is(key, "distributedInfo"))
            scan_job(k->b.t, s);
        else
            json_scan_value(s);
    }
}
