/* Two words are near if few letters must be added, removed or replaced to turn one into the other
 * (the Levenshtein distance). */
#include "base/spelling.h"

#include <string.h>

#include "base/alloc.h"

/* A longer word gets no suggestion. */
enum { MAX_TYPED_LENGTH = 40 };

/* A swap of two letters is two edits, and this allows one more slip beside it. */
enum { MAX_EDITS = 3 };

/* Short names are all near each other, so a name allows one edit for each three of its letters. */
enum { LETTERS_PER_EDIT = 3 };

static size_t edit_distance(const char *typed, size_t length, const char *name)
{
    /* row[i] is the distance from typed's first i letters to the part of `name` seen so far. */
    size_t row[MAX_TYPED_LENGTH + 1];

    for (size_t i = 0; i <= length; i++)
        row[i] = i;

    for (const char *letter = name; *letter; letter++) {
        size_t diagonal = row[0]++;

        for (size_t i = 1; i <= length; i++) {
            size_t by_replacing = diagonal;
            size_t by_adding_or_removing = min64(row[i], row[i - 1]) + 1;

            if (typed[i - 1] != *letter)
                by_replacing++;
            diagonal = row[i];
            row[i] = min64(by_replacing, by_adding_or_removing);
        }
    }

    return row[length];
}

void suggestion_consider(struct suggestion *s, const char *candidate)
{
    size_t length = strcspn(s->typed, "=");
    if (length > MAX_TYPED_LENGTH)
        return;

    size_t edits = edit_distance(s->typed, length, candidate);
    if (edits > MAX_EDITS || edits * LETTERS_PER_EDIT > strlen(candidate))
        return;

    if (!s->nearest || edits < s->edits) {
        s->nearest = candidate;
        s->edits = edits;
    }
}

bool is_misspelling(const char *typed, const char *name)
{
    struct suggestion s = {.typed = typed};

    suggestion_consider(&s, name);
    return s.nearest != NULL;
}
