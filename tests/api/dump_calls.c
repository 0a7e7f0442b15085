/* Prints the table of calls for test_headers.py.
 *
 *     dump_calls           for each argument of each row: SYMBOL POSITION ROLE OFFSET BYTES
 *     dump_calls NAME...   those of the names that --fix does not know */
#include <stdio.h>

#include "api/calls.h"

static void print_arguments(const struct api *row)
{
    for (int i = 0; i < API_MAX_ARGS && row->args[i] != ARG_END; i++)
        printf("%s %d %d %d %zu\n", row->name, i, row->args[i], api_arg_offset(row, row->args[i]),
               api_arg_bytes(row->args[i]));
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        if (api_find(argv[i])->safety == SAFETY_UNKNOWN)
            puts(argv[i]);

    if (argc == 1)
        for (size_t i = 0; i < api_row_count; i++)
            print_arguments(&api_rows[i]);
    return 0;
}
