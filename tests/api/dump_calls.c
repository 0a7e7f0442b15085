/* Prints the table of calls for test_headers.py.
 *
 *     dump_calls           for each argument of each row: SYMBOL POSITION ROLE OFFSET BYTES
 *     dump_calls NAME...   those of the names that --fix does not know
 *     dump_calls --without-row NAME...   those that match no row */
#include <stdio.h>
#include <string.h>

#include "api/calls.h"

static void print_arguments(const struct api *row)
{
    for (int i = 0; i < API_MAX_ARGS && row->args[i] != ARG_END; i++)
        printf("%s %d %d %d %zu\n", row->name, i, row->args[i], api_arg_offset(row, row->args[i]),
               api_arg_bytes(row->args[i]));
}

int main(int argc, char **argv)
{
    bool needs_only_row = argc > 1 && strcmp(argv[1], "--without-row") == 0;

    for (int i = 1 + needs_only_row; i < argc; i++) {
        const struct api *api = api_find(argv[i]);

        if (api == &api_unknown || (api->safety == SAFETY_UNKNOWN && !needs_only_row))
            puts(argv[i]);
    }

    if (argc == 1)
        for (size_t i = 0; i < api_row_count; i++)
            print_arguments(&api_rows[i]);
    return 0;
}
