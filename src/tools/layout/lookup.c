/* A full name wins over one that lacks its outer scopes: `Vec` is ::Vec if there is one, and else
 * may be geo::Vec. The lookup never guesses between different types. */
#include "tools/layout/lookup.h"

#include <stdlib.h>
#include <string.h>

#include "base/spelling.h"
#include "base/text.h"
#include "tools/layout/die.h"

/* The most names that an error message suggests, so that it stays a line or two. */
enum { MAX_SUGGESTIONS = 8 };

/* A shorter word, such as "Vec", is a part of too many names to suggest them for that. */
enum { MIN_PART_LENGTH = 4 };

/* Ends the walk along typedefs if damaged DWARF links them in a circle. */
enum { MAX_TYPEDEFS = 32 };

typedef VEC(struct entry) entry_list;

/* `source` matches whole components at the path's end: "a/b.h" fits "/src/a/b.h", "b.h" too, but
 * neither fits "/src/a/lib.h". */
static bool is_defined_in(Dwarf_Die *die, const char *source)
{
    const char *file = die_file(die);
    if (!file || !ends_with(file, source))
        return false;

    size_t start = strlen(file) - strlen(source);
    return start == 0 || *source == '/' || file[start - 1] == '/';
}

/* The definition behind a name, so that `typedef struct p p` counts as one type. */
static Dwarf_Die definition_of(const struct catalog *catalog, const struct entry *entry)
{
    Dwarf_Die die = entry->die;

    for (int i = 0; i < MAX_TYPEDEFS; i++) {
        if (!die_is_alias(&die))
            break;
        die_follow(&die, DW_AT_type, &die);
    }

    catalog_define(catalog, &die);
    return die;
}

/* Each unit that includes a header repeats its types, with the same name, size and line. */
static bool is_same_type(const struct catalog *catalog, const struct entry *a,
                         const struct entry *b)
{
    if (a->name != b->name)
        return false;

    Dwarf_Die first = definition_of(catalog, a);
    Dwarf_Die second = definition_of(catalog, b);
    return die_number(&first, DW_AT_byte_size, 0) == die_number(&second, DW_AT_byte_size, 0) &&
           die_number(&first, DW_AT_decl_line, 0) == die_number(&second, DW_AT_decl_line, 0);
}

static bool is_listed(const struct catalog *catalog, const entry_list *list,
                      const struct entry *entry)
{
    for (uint32_t i = 0; i < list->count; i++)
        if (is_same_type(catalog, &list->at[i], entry))
            return true;
    return false;
}

/* With `loosely`, the name may lack outer scopes. */
static entry_list find_matches(const struct catalog *catalog, const struct type_query *query,
                               bool loosely)
{
    entry_list matches = {0};

    for (uint32_t i = 0; i < catalog->entries.count; i++) {
        struct entry entry = catalog->entries.at[i];
        if (!entry_matches(catalog, &entry, query->name, loosely))
            continue;

        catalog_define(catalog, &entry.die);
        if (query->source && !is_defined_in(&entry.die, query->source))
            continue;

        if (!is_listed(catalog, &matches, &entry))
            VEC_PUSH(&matches, entry);
        if (matches.count > MAX_SUGGESTIONS)
            break;
    }

    return matches;
}

/* Allocated: "Vec" for "struct geo::Vec<float, 3>". */
static char *bare_name(const char *name)
{
    size_t end = strcspn(name, "<");
    size_t start = end;

    while (start > 0 && name[start - 1] != ':' && name[start - 1] != ' ')
        start--;
    return xstrndup(name + start, end - start);
}

static bool resembles(const char *name, const char *typed)
{
    char *bare = bare_name(name);
    char *bare_typed = bare_name(typed);

    bool is_part = strlen(bare_typed) >= MIN_PART_LENGTH && strcasestr(bare, bare_typed);
    bool is_alike = strcasecmp(bare, bare_typed) == 0 || is_misspelling(bare_typed, bare);

    free(bare);
    free(bare_typed);
    return is_part || is_alike;
}

/* Allocated, as in "'Vec2', 'Vec3'". NULL if no name resembles `typed`. */
static char *similar_names(const struct catalog *catalog, const char *typed)
{
    char *list = NULL;
    int count = 0;

    for (uint32_t id = 1; id <= catalog->names.texts.count; id++) {
        const char *name = names_text(&catalog->names, id);
        if (!resembles(name, typed))
            continue;

        append(&list, "%s'%s'", list ? ", " : "", name);
        count++;
        if (count == MAX_SUGGESTIONS)
            break;
    }

    return list;
}

static void refuse_unknown(const struct catalog *catalog, const struct type_query *query,
                           struct error *err)
{
    char *message = xasprintf("%s has no type '%s'", query->binary, query->name);
    char *similar = similar_names(catalog, query->name);

    if (query->source)
        append(&message, " from %s", query->source);

    if (similar)
        error_set(err, "%s; did you mean %s?", message, similar);
    else
        error_set(err, "%s; compilers describe only the types that host code uses", message);

    free(similar);
    free(message);
}

static void refuse_ambiguous(const struct catalog *catalog, const struct type_query *query,
                             const entry_list *matches, struct error *err)
{
    char *list = NULL;

    for (uint32_t i = 0; i < matches->count; i++) {
        struct entry *match = &matches->at[i];
        const char *file = die_file(&match->die);
        int line = (int)die_number(&match->die, DW_AT_decl_line, 0);

        if (list)
            append(&list, ", ");
        append(&list, "'%s' (%s:%d)", names_text(&catalog->names, match->name),
               file ? base_name(file) : "?", line);
    }

    error_set(err, "several types are called '%s'; give the full name, or --in FILE: %s",
              query->name, list);
    free(list);
}

bool lookup_type(const struct catalog *catalog, const struct type_query *query, struct entry *found,
                 struct error *err)
{
    entry_list matches = find_matches(catalog, query, false);
    if (!matches.count)
        matches = find_matches(catalog, query, true);

    if (matches.count == 0)
        refuse_unknown(catalog, query, err);
    else if (matches.count == 1)
        *found = matches.at[0];
    else
        refuse_ambiguous(catalog, query, &matches, err);

    free(matches.at);
    return matches.count == 1;
}
