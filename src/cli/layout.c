/* whywait layout: the options. The work is in tools/layout/. */
#include "tools/layout/layout.h"

#include <stdlib.h>

#include "base/output.h"
#include "cli/options.h"
#include "cli/verbs.h"
#include "report/output_checks.h"
#include "tools/layout/lookup.h"

static const char help[] =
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
    "  whywait layout mesh.o 'geo::Vec<float, 3>'\n";

enum { OPERAND_BINARY, OPERAND_TYPE, OPERAND_COUNT };

struct request {
    struct type_query query;
    const char *json_path;
};

static bool parse(int argc, char **argv, struct request *request, word_list *operands,
                  struct error *err)
{
    const struct option_spec specs[] = {
        {"--json", .value = &request->json_path},
        {"--in", .value = &request->query.source},
        {0},
    };

    if (!options_parse(argc, argv, specs, operands, err))
        return false;
    if (operands->count != OPERAND_COUNT)
        return fail(err, "layout takes a binary and a type, as in: whywait layout ./app "
                         "'Vec<float, 3>'");

    request->query.binary = operands->at[OPERAND_BINARY];
    request->query.name = operands->at[OPERAND_TYPE];
    return check_output_writable(request->json_path, NULL, err);
}

static void write_json(const void *layout, FILE *out)
{
    layout_write_json(layout, out);
}

static bool show(const struct catalog *catalog, const struct request *request, struct error *err)
{
    struct entry entry;
    if (!lookup_type(catalog, &request->query, &entry, err))
        return false;

    struct layout *layout = layout_new(catalog, &entry, err);
    if (!layout)
        return false;

    if (!is_stdout(request->json_path))
        layout_print(layout, stdout);
    bool ok = output_save(request->json_path, write_json, layout, err);
    layout_free(layout);
    return ok;
}

static bool run(int argc, char **argv, struct outcome *outcome, struct error *err)
{
    struct request request = {0};
    word_list operands = {0};

    (void)outcome;
    bool ok = parse(argc, argv, &request, &operands, err);
    free(operands.at);
    if (!ok)
        return false;

    struct catalog *catalog = catalog_open(request.query.binary, err);
    if (!catalog)
        return false;

    ok = show(catalog, &request, err);
    catalog_close(catalog);
    return ok;
}

const struct verb layout_verb = {
    .name = "layout",
    .summary = "show how a struct lies in memory on host and device, and what a warp fetches of it",
    .help = help,
    .run = run,
};
