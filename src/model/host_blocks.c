/* The time of a compiled loop is spread over the lines of its body, and none of those can be mended
 * alone. Samples with a stack are too rare to show the loop itself. So a block is the lines of one
 * function that lie close together, and compute before the same line's call. */
#include "model/host_blocks.h"

#include <stdlib.h>

#include "base/hash.h"

/* A loop's body has comments, braces and cheap statements between those that take time. */
enum { MAX_LINES_APART = 8 };

struct line {
    uint64_t stretch; /* the same for one function before one call */
    uint32_t number;
    uint32_t blamed; /* of one of its segments */
    int64_t ns;
};

typedef VEC(struct line) lines;

/* Returns false unless the user's compiled code computes in the segment. A sleep or a read has
 * another remedy, and each line of a script is an operation of its own. */
static bool find_line(const struct sites *sites, const struct segment *segment, struct line *line)
{
    bool computes = segment->state == HOST_RUNNING || segment->state == HOST_PREEMPTED;
    if (segment->kind != SEGMENT_OTHER || !computes)
        return false;

    const struct frame *frame = frame_at(sites->t, site_of(sites, segment->blamed)->user);
    uint64_t next = site_of(sites, sites->t->calls.at[segment->call].stack)->user_key;

    *line = (struct line){
        .stretch = hash_word(next, key_pair(frame->function, frame->file)),
        .number = frame->line,
        .blamed = segment->blamed,
    };
    return frame->kind == FRAME_NATIVE && frame->line;
}

static uint64_t key_of(const struct line *line)
{
    return hash_word(line->stretch, line->number);
}

static lines sum_lines(const struct segments *segments, const struct sites *sites)
{
    lines all = {0};
    struct map index = {0};
    struct line line;

    for (uint32_t i = 0; i < segments->list.count; i++) {
        if (!find_line(sites, &segments->list.at[i], &line))
            continue;

        if (map_get(&index, key_of(&line)) == NONE)
            map_set(&index, key_of(&line), VEC_PUSH(&all, line));
        all.at[map_get(&index, key_of(&line))].ns += segment_ns(&segments->list.at[i]);
    }

    map_free(&index);
    return all;
}

static int compare_lines(const void *left, const void *right)
{
    const struct line *a = left, *b = right;

    if (a->stretch != b->stretch)
        return compare64((int64_t)a->stretch, (int64_t)b->stretch);
    return compare64(a->number, b->number);
}

static bool continues_block(const struct line *line)
{
    return line->stretch == line[-1].stretch && line->number - line[-1].number <= MAX_LINES_APART;
}

/* By key_of(): the stack to blame instead, for all but the longest line of each block. */
static struct map find_blocks(const lines *sorted)
{
    struct map blamed_of = {0};

    for (uint32_t first = 0, end = 0; first < sorted->count; first = end) {
        const struct line *longest = &sorted->at[first];

        for (end = first + 1; end < sorted->count && continues_block(&sorted->at[end]); end++)
            if (sorted->at[end].ns > longest->ns)
                longest = &sorted->at[end];

        for (uint32_t i = first; i < end; i++)
            if (&sorted->at[i] != longest)
                map_set(&blamed_of, key_of(&sorted->at[i]), longest->blamed);
    }
    return blamed_of;
}

void blame_host_blocks(struct segments *segments, const struct sites *sites)
{
    lines all = sum_lines(segments, sites);

    VEC_SORT(&all, compare_lines);

    struct map blamed_of = find_blocks(&all);
    struct line line;

    for (uint32_t i = 0; blamed_of.used && i < segments->list.count; i++) {
        struct segment *segment = &segments->list.at[i];

        if (find_line(sites, segment, &line))
            segment->blamed = map_get_or(&blamed_of, key_of(&line), segment->blamed);
    }

    map_free(&blamed_of);
    free(all.at);
}
