/* `whywait layout`: finds the one type that the user means, and prints its layout. */
#include "tools/layout/layout.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/output.h"
#include "base/text.h"
#include "cli/options.h"
#include "cli/places.h"
#include "cli/verbs.h"

enum { MAX_NAMED = 8, MAX_TYPEDEFS = 32 };

struct request {
    const char *binary, *type, *source, *json;
};

typedef VEC(struct entry) entries;

static bool is_in_source(Dwarf_Die *die, const char *source)
{
    const char *file = source ? die_file(die) : NULL;
    return !source || (file && ends_with(file, source) &&
                       (strlen(file) == strlen(source) || *source == '/' ||
                        file[strlen(file) - strlen(source) - 1] == '/'));
}

/* The definition behind a name, so that `typedef struct p p` counts as one type. */
static Dwarf_Die definition(const struct catalog *catalog, const struct entry *entry)
{
    Dwarf_Die die = entry->die;
    for (int i = 0; i < MAX_TYPEDEFS && die_is_alias(&die); i++)
        die_follow(&die, DW_AT_type, &die);
    catalog_define(catalog, &die);
    return die;
}

static bool same_definition(Dwarf_Die a, Dwarf_Die b)
{
    return die_number(&a, DW_AT_byte_size, 0) == die_number(&b, DW_AT_byte_size, 0) &&
           die_number(&a, DW_AT_decl_line, 0) == die_number(&b, DW_AT_decl_line, 0);
}

static void collect(const struct catalog *catalog, const struct request *request, bool loosely,
                    entries *found)
{
    for (uint32_t i = 0; i < catalog->entries.count; i++) {
        struct entry entry = catalog->entries.at[i];
        if (!entry_matches(catalog, &entry, request->type, loosely))
            continue;
        catalog_define(catalog, &entry.die);
        bool wanted = is_in_source(&entry.die, request->source);
        for (uint32_t k = 0; wanted && k < found->count; k++)
            wanted =
                found->at[k].name != entry.name ||
                !same_definition(definition(catalog, &found->at[k]), definition(catalog, &entry));
        if (wanted && found->count <= MAX_NAMED)
            VEC_PUSH(found, entry);
    }
}

/* Whether the name, less its scopes and template arguments, is much like what was typed. */
static bool resembles(const char *name, const char *typed)
{
    char *stems[] = {xstrndup(name, strcspn(name, "<")), xstrndup(typed, strcspn(typed, "<"))};
    const char *bare[2];
    for (int i = 0; i < 2; i++) {
        bare[i] = stems[i] + strlen(stems[i]);
        while (bare[i] > stems[i] && !strchr(": ", bare[i][-1]))
            bare[i]--;
    }
    size_t best = 0;
    bool alike = is_nearer(bare[1], bare[0], &best) || strcasecmp(bare[0], bare[1]) == 0 ||
                 (strlen(bare[1]) > 3 && strcasestr(bare[0], bare[1]));
    free(stems[0]);
    free(stems[1]);
    return alike;
}

static bool refuse_unknown(const struct catalog *catalog, const struct request *request,
                           struct error *err)
{
    char *near = NULL;
    for (uint32_t id = 1, count = 0; id <= catalog->names.texts.count && count < MAX_NAMED; id++)
        if (resembles(names_text(&catalog->names, id), request->type))
            append(&near, "%s'%s'", count++ ? ", " : "", names_text(&catalog->names, id));
    error_set(err, "%s has no type '%s'%s%s; %s%s%s", request->binary, request->type,
              request->source ? " from " : "", request->source ? request->source : "",
              near ? "did you mean " : "compilers describe only the types that host code uses",
              near ? near : "", near ? "?" : "");
    free(near);
    return false;
}

static bool refuse_several(const struct catalog *catalog, const struct request *request,
                           const entries *found, struct error *err)
{
    char *list = NULL;
    for (uint32_t i = 0; i < found->count; i++) {
        Dwarf_Die *die = &found->at[i].die;
        const char *file = die_file(die);
        append(&list, "%s'%s' (%s:%d)", i ? ", " : "",
               names_text(&catalog->names, found->at[i].name), file ? base_name(file) : "?",
               (int)die_number(die, DW_AT_decl_line, 0));
    }
    error_set(err, "several types are called '%s'; give the full name, or --in FILE: %s",
              request->type, list);
    free(list);
    return false;
}

static bool choose(const struct catalog *catalog, const struct request *request,
                   struct entry *chosen, struct error *err)
{
    entries found = {0};
    collect(catalog, request, false, &found);
    if (!found.count)
        collect(catalog, request, true, &found);
    if (!found.count)
        return refuse_unknown(catalog, request, err);
    *chosen = found.at[0];
    bool alone = found.count == 1 || refuse_several(catalog, request, &found, err);
    free(found.at);
    return alone;
}

static bool deliver(const struct layout *layout, const char *path, struct error *err)
{
    if (!is_stdout(path))
        layout_print(layout, stdout);
    FILE *out = path ? output_open(path, err) : NULL;
    if (out)
        layout_write_json(layout, out);
    return !path || (out && output_close(out, path, err));
}

static bool read_request(int argc, char **argv, struct request *request, struct error *err)
{
    const struct option_spec specs[] = {
        {"--json", .value = &request->json},
        {"--in", .value = &request->source},
        {0},
    };
    word_list rest = {0};
    bool good = options_parse(argc, argv, specs, false, &rest, err) &&
                (rest.count == 2 || fail(err, "layout takes a binary and a type, as in: whywait "
                                              "layout ./app 'Vec<float, 3>'"));
    if (good) {
        request->binary = rest.at[0];
        request->type = rest.at[1];
    }
    free(rest.at);
    return good;
}

static bool run(int argc, char **argv, struct outcome *outcome __attribute__((unused)),
                struct error *err)
{
    struct request request = {0};
    if (!read_request(argc, argv, &request, err) || !can_write(request.json, NULL, err))
        return false;
    struct entry entry;
    struct catalog *catalog = catalog_open(request.binary, err);
    struct layout *layout =
        catalog && choose(catalog, &request, &entry, err) ? layout_new(catalog, &entry, err) : NULL;
    bool done = layout && deliver(layout, request.json, err);
    layout_free(layout);
    catalog_close(catalog);
    return done;
}

const struct verb layout_verb = {
    "layout",
    "show how a struct lies in memory on host and device, and what a warp fetches of it",
    "usage: whywait layout [--json FILE] [--in FILE] BINARY TYPE\n"
    "\n"
    "Reads TYPE from the debug information (-g) of a program, library or object file. Shows its\n"
    "offsets and padding, where the device needs another layout, and how much of what a warp\n"
    "fetches is used, in an array of structs and in a struct of arrays. It needs no GPU.\n"
    "\n"
    "  --json FILE  also write the results as JSON; - prints them instead of the tables\n"
    "  --in FILE    of several types with that name, take the one that this source file defines\n"
    "\n"
    "examples:\n"
    "  whywait layout ./solver Particle\n"
    "  whywait layout mesh.o 'geo::Vec<float, 3>'\n",
    run,
};
