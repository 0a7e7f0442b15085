/* The time of a compiled loop is spread over the lines of its body, and none of those can be mended
 * alone. Samples with a stack are too rare to show the loop itself. So a block is the lines of one
 * function that lie close together, and compute before the same line's call. */
#include "model/host_blocks.h"

#include <stdlib.h>

#include "base/hash.h"

/* A loop's body has comments, braces and cheap statements between those that take time. */
enum { MAX_LINES_APART = 8 };

/* Returns false unless the user's compiled code computes in the segment. A sleep or a read has
 * another remedy, and each line of a script is an operation of its own. */
static bool find_line(const struct sites *sites, const struct segment *segment,
                      struct host_line *line)
{
    bool computes = segment->state == HOST_RUNNING || segment->state == HOST_PREEMPTED;
    if (segment->kind != SEGMENT_OTHER || !computes)
        return false;

    const struct frame *frame = frame_at(sites->t, site_of(sites, segment->blamed)->user);
    uint64_t next = site_of(sites, sites->t->calls.at[segment->call].stack)->user_key;

    *line = (struct host_line){
        .stretch = hash_word(next, key_pair(frame->function, frame->file)),
        .number = frame->line,
        .blamed = segment->blamed,
        .ns = segment_ns(segment),
    };
    return frame->kind == FRAME_NATIVE && frame->line;
}

static uint64_t key_of(const struct host_line *line)
{
    return hash_word(line->stretch, line->number);
}

static void add_line(struct host_lines *all, struct host_line line)
{
    uint32_t index = map_get(&all->index, key_of(&line));

    if (index == NONE)
        map_set(&all->index, key_of(&line), VEC_PUSH(&all->list, line));
    else
        all->list.at[index].ns += line.ns;
}

struct host_lines host_lines_of(const struct segments *segments, const struct sites *sites)
{
    struct host_lines all = {0};
    struct host_line line;

    for (uint32_t i = 0; i < segments->list.count; i++)
        if (find_line(sites, &segments->list.at[i], &line))
            add_line(&all, line);
    return all;
}

void host_lines_add(struct host_lines *whole, const struct host_lines *part)
{
    for (uint32_t i = 0; i < part->list.count; i++)
        add_line(whole, part->list.at[i]);
}

void host_lines_free(struct host_lines *all)
{
    free(all->list.at);
    map_free(&all->index);
}

static int compare_lines(const void *left, const void *right)
{
    const struct host_line *a = left, *b = right;

    if (a->stretch != b->stretch)
        return compare64((int64_t)a->stretch, (int64_t)b->stretch);
    return compare64(a->number, b->number);
}

static bool continues_block(const struct host_line *line)
{
    return line->stretch == line[-1].stretch && line->number - line[-1].number <= MAX_LINES_APART;
}

/* By key_of(): the stack to blame instead, for all but the longest line of each block. */
static struct map find_blocks(const struct host_lines *all)
{
    struct map blamed_of = {0};
    VEC(struct host_line) sorted = {0};

    for (uint32_t i = 0; i < all->list.count; i++)
        VEC_PUSH(&sorted, all->list.at[i]);
    VEC_SORT(&sorted, compare_lines);

    for (uint32_t first = 0, end = 0; first < sorted.count; first = end) {
        const struct host_line *longest = &sorted.at[first];

        for (end = first + 1; end < sorted.count && continues_block(&sorted.at[end]); end++)
            if (sorted.at[end].ns > longest->ns)
                longest = &sorted.at[end];

        for (uint32_t i = first; i < end; i++)
            if (&sorted.at[i] != longest)
                map_set(&blamed_of, key_of(&sorted.at[i]), longest->blamed);
    }

    free(sorted.at);
    return blamed_of;
}

int64_t time_beside_longest_lines_ns(const struct host_lines *all)
{
    struct map blamed_of = find_blocks(all);
    int64_t ns = 0;

    for (uint32_t i = 0; i < all->list.count; i++)
        if (map_get(&blamed_of, key_of(&all->list.at[i])) != NONE)
            ns += all->list.at[i].ns;

    map_free(&blamed_of);
    return ns;
}

void blame_blocks_of(const struct host_lines *all, struct segments *segments,
                     const struct sites *sites)
{
    struct map blamed_of = find_blocks(all);
    struct host_line line;

    for (uint32_t i = 0; blamed_of.used && i < segments->list.count; i++) {
        struct segment *segment = &segments->list.at[i];

        if (find_line(sites, segment, &line))
            segment->blamed = map_get_or(&blamed_of, key_of(&line), segment->blamed);
    }
    map_free(&blamed_of);
}

void blame_host_blocks(struct segments *segments, const struct sites *sites)
{
    struct host_lines all = host_lines_of(segments, sites);

    blame_blocks_of(&all, segments, sites);
    host_lines_free(&all);
}
