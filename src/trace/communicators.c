/* The table of communicators, and the names that tools have for collectives. */
#include <ctype.h>
#include <string.h>

#include "trace/trace.h"

enum { MAX_NAME_LETTERS = 80 };

uint32_t trace_communicator(struct trace *t, uint64_t id)
{
    if (!id)
        return NONE;

    uint32_t index = map_get(&t->communicator_index, id);
    if (index == NONE) {
        struct communicator communicator = {.id = id, .member = NO_PEER};

        index = VEC_PUSH(&t->communicators, communicator);
        map_set(&t->communicator_index, id, index);
    }
    return index;
}

void trace_describe_communicator(struct trace *t, uint64_t id, int32_t size, int32_t member)
{
    uint32_t index = trace_communicator(t, id);
    if (index == NONE || size <= 0)
        return;

    struct communicator *communicator = &t->communicators.at[index];
    communicator->size = size;
    if (member < 0 || member >= size)
        return;

    if (communicator->member != NO_PEER && communicator->member != member)
        communicator->is_shared = true;
    communicator->member = member;
}

static int compare_collectives(const void *left, const void *right)
{
    const struct collective *a = left, *b = right;

    if (a->start_ns != b->start_ns)
        return compare64(a->start_ns, b->start_ns);
    return compare64(a->thread, b->thread);
}

void trace_sort_collectives(struct trace *t)
{
    VEC_SORT(&t->collectives, compare_collectives);
}

/* The first that a name holds counts, so "reducescatter" comes before "reduce". */
static const struct {
    const char *word;
    enum collective_kind kind;
} kind_words[] = {
    {"allreduce", COLLECTIVE_ALL_REDUCE},
    {"allgather", COLLECTIVE_ALL_GATHER},
    {"reducescatter", COLLECTIVE_REDUCE_SCATTER},
    {"alltoallv", COLLECTIVE_OTHER}, /* a rank that exchanges nothing with another need not wait */
    {"alltoall", COLLECTIVE_ALL_TO_ALL},
    {"barrier", COLLECTIVE_BARRIER},
    {"broadcast", COLLECTIVE_BROADCAST},
    {"bcast", COLLECTIVE_BROADCAST},
    {"scatter", COLLECTIVE_SCATTER},
    {"reduce", COLLECTIVE_REDUCE},
    {"gather", COLLECTIVE_GATHER},
    {"sendrecv", COLLECTIVE_OTHER},
    {"send", COLLECTIVE_SEND},
    {"recv", COLLECTIVE_RECEIVE},
    {"wait", COLLECTIVE_WAIT},
};

enum collective_kind collective_kind_named(const char *name)
{
    char letters[MAX_NAME_LETTERS + 1] = "";
    size_t count = 0;

    for (; *name && count < MAX_NAME_LETTERS; name++)
        if (isalpha((unsigned char)*name))
            letters[count++] = (char)tolower((unsigned char)*name);

    for (size_t i = 0; i < COUNT_OF(kind_words); i++)
        if (strstr(letters, kind_words[i].word))
            return kind_words[i].kind;
    return COLLECTIVE_OTHER;
}
