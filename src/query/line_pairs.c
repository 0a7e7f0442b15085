/* As with findings, each pass asks less than the one before. The text of a line is the best
 * witness. Where that was edited, or the trace has none, what it launches is the next, and then
 * its distance from a line that has been paired. */
#include "query/line_pairs.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/text.h"

enum likeness {
    SAME_FUNCTION = 1 << 0, /* and the same name of its file */
    SAME_TEXT = 1 << 1,
    SAME_WORK = 1 << 2,
    SAME_NUMBER = 1 << 3,
    SAME_SHIFT = 1 << 4, /* it has moved as far as the paired line that is nearest to it */
    ONLY_WITHOUT_TEXT = 1 << 5,
    SAME_FILE = 1 << 6, /* a lambda has another name once it is inlined */
};

static const unsigned passes[] = {
    SAME_FUNCTION | SAME_TEXT | SAME_WORK,
    SAME_FUNCTION | SAME_TEXT,
    SAME_TEXT | SAME_WORK,
    SAME_TEXT,
    SAME_FUNCTION | SAME_WORK | SAME_NUMBER,
    SAME_FUNCTION | SAME_WORK,
    SAME_FILE | SAME_WORK,
    SAME_FUNCTION | SAME_SHIFT,
    SAME_FUNCTION | ONLY_WITHOUT_TEXT,
};

/* The number that a line of the old run should have in the new. */
static int64_t shifted_number(const run_lines lines[RUN_COUNT], const struct pairing *p,
                              const struct location *site)
{
    int64_t shift = 0;
    int64_t least_distance = INT64_MAX;

    for (uint32_t i = 0; site->file && i < lines[OLD].count; i++) {
        const struct location *other = lines[OLD].at[i].site;
        int64_t distance = llabs((int64_t)other->line - site->line);
        uint32_t partner = p->partner[OLD][i];

        if (partner == NONE || distance >= least_distance || !other->file ||
            strcmp(other->file, site->file) != 0)
            continue;

        least_distance = distance;
        shift = (int64_t)lines[NEW].at[partner].site->line - other->line;
    }
    return site->line + shift;
}

static bool takes_part(const struct run_line *line, unsigned pass, bool both_have_texts)
{
    if ((pass & SAME_TEXT) && !line->site->source)
        return false;
    if ((pass & SAME_WORK) && !line->work)
        return false;
    return !(pass & ONLY_WITHOUT_TEXT) || !both_have_texts || !line->site->source;
}

static uint64_t likeness_key(const struct run_line *line, unsigned pass, int64_t number)
{
    uint64_t key = 0;

    /* Folders are left out, since a checkout may move. */
    if ((pass & (SAME_FILE | SAME_FUNCTION)) && line->site->file)
        key = hash_text(key, base_name(line->site->file));
    if (pass & SAME_FUNCTION)
        key = hash_without_blanks(key, line->site->function);
    if (pass & SAME_TEXT)
        key = hash_without_blanks(key, line->site->source);
    if (pass & SAME_WORK)
        key = hash_word(key, line->work);
    if (pass & (SAME_NUMBER | SAME_SHIFT))
        key = hash_word(key, (uint64_t)number);
    return key;
}

static bool has_texts(const run_lines *lines)
{
    for (uint32_t i = 0; i < lines->count; i++)
        if (lines->at[i].site->source)
            return true;
    return false;
}

static void offer_lines(const run_lines lines[RUN_COUNT], struct pairing *p, enum which_run run,
                        unsigned pass)
{
    bool both_have_texts = has_texts(&lines[OLD]) && has_texts(&lines[NEW]);

    for (uint32_t i = 0; i < lines[run].count; i++) {
        const struct run_line *line = &lines[run].at[i];
        if (p->partner[run][i] != NONE || !takes_part(line, pass, both_have_texts))
            continue;

        int64_t number = line->site->line;
        if (run == OLD && (pass & SAME_SHIFT))
            number = shifted_number(lines, p, line->site);
        pairing_offer(p, run, i, likeness_key(line, pass, number), line->site->line);
    }
}

struct pairing pair_lines(const run_lines lines[RUN_COUNT])
{
    struct pairing p = pairing_new(lines[OLD].count, lines[NEW].count);

    for (size_t pass = 0; pass < COUNT_OF(passes); pass++) {
        offer_lines(lines, &p, OLD, passes[pass]);
        offer_lines(lines, &p, NEW, passes[pass]);
        pairing_match(&p);
    }
    return p;
}
