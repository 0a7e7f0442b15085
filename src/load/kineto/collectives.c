/* The file does not number collectives, so the model counts them. */
#include "load/kineto/collectives.h"

#include <string.h>

#include "base/json_token.h"
#include "base/text.h"

enum { MAX_WORD_BYTES = 64 };

static const struct {
    const char *name;
    int64_t bytes;
} element_types[] = {
    {"Double", 8},   {"Long", 8},  {"Float", 4}, {"Int", 4},  {"Half", 2},
    {"BFloat16", 2}, {"Short", 2}, {"Byte", 1},  {"Char", 1}, {"Bool", 1},
};

static int64_t parse_element_bytes(struct json_token name)
{
    for (size_t i = 0; i < COUNT_OF(element_types); i++)
        if (name.length == strlen(element_types[i].name) &&
            memcmp(name.text, element_types[i].name, name.length) == 0)
            return element_types[i].bytes;
    return 0;
}

static enum collective_kind parse_kind(struct json_token name)
{
    char word[MAX_WORD_BYTES] = "";

    memcpy(word, name.text, (size_t)min64((int64_t)name.length, MAX_WORD_BYTES - 1));
    return collective_kind_named(word);
}

bool kineto_parse_collective(struct json_scanner *s, struct json_token key,
                             struct collective_args *args)
{
    if (json_token_is(key, "Collective name")) {
        args->kind = parse_kind(json_scan_value(s));
        args->is_named = true;
    } else if (json_token_is(key, "Process Group Name") ||
               json_token_is(key, "Process Group Ranks")) {
        struct json_token text = json_scan_value(s);

        args->group += hash_bytes(0, text.text, text.length);
    } else if (json_token_is(key, "Group size")) {
        json_token_number(json_scan_value(s), 0, &args->group_size);
    } else if (json_token_is(key, "In msg nelems")) {
        json_token_number(json_scan_value(s), 0, &args->elements);
    } else if (json_token_is(key, "dtype")) {
        args->element_bytes = parse_element_bytes(json_scan_value(s));
    } else {
        return false;
    }
    return true;
}

void kineto_add_collective_kernel(struct trace *t, struct collective c,
                                  const struct collective_args *args)
{
    if (!args->is_named || args->kind == COLLECTIVE_WAIT)
        return;

    c.kind = (uint8_t)args->kind;
    c.flags = COLLECTIVE_ON_GPU | COLLECTIVE_IS_KERNEL;
    c.bytes = (uint64_t)max64(0, args->elements) * (uint64_t)args->element_bytes;
    c.peer = NO_PEER;

    /* Only some members take part in a batch of messages, so it is none of the group's collectives.
     */
    bool is_batch = args->kind == COLLECTIVE_OTHER;
    c.communicator = is_batch ? NONE : trace_communicator(t, args->group);

    trace_describe_communicator(t, args->group, (int32_t)min64(args->group_size, INT32_MAX),
                                NO_PEER);
    VEC_PUSH(&t->collectives, c);
}

void kineto_add_collective_annotation(struct trace *t, struct collective c)
{
    const char *name = trace_text(t, c.name);

    if (!starts_with_any(name, LIST("gloo:", "mpi:")))
        return;

    c.kind = (uint8_t)collective_kind_named(name);
    c.communicator = NONE;
    c.peer = NO_PEER;
    VEC_PUSH(&t->collectives, c);
}
