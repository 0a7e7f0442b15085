/* One row for each minor version of CPython 3, built with the GIL. */
#include "inject/record/python_layout.h"

#include <stdlib.h>
#include <string.h>

#include "base/macros.h"

/* clang-format off */
static const struct python_layout layouts[] = {
    {.minor_version = 10,
     .state_frame = 24, .cframe_frame = NO_FIELD,
     .frame_code = 32, .frame_previous = 24, .frame_instruction = 96, .frame_owner = NO_FIELD,
     .code_file = 104, .code_name = 112, .code_bytecode = NO_FIELD,
     .ascii_data = 48, .compact_data = 72},

    {.minor_version = 11,
     .state_frame = 56, .cframe_frame = 8,
     .frame_code = 32, .frame_previous = 48, .frame_instruction = 56, .frame_owner = NO_FIELD,
     .code_file = 112, .code_name = 128, .code_bytecode = 184,
     .ascii_data = 48, .compact_data = 72},

    {.minor_version = 12,
     .state_frame = 56, .cframe_frame = 0,
     .frame_code = 0, .frame_previous = 8, .frame_instruction = 56, .frame_owner = 70,
     .code_file = 112, .code_name = 128, .code_bytecode = 192,
     .ascii_data = 40, .compact_data = 56},

    {.minor_version = 13,
     .state_frame = 72, .cframe_frame = NO_FIELD,
     .frame_code = 0, .frame_previous = 8, .frame_instruction = 56, .frame_owner = 70,
     .code_file = 112, .code_name = 128, .code_bytecode = 200,
     .ascii_data = 40, .compact_data = 56},
};
/* clang-format on */

const struct python_layout *python_layout_for(const char *version)
{
    static const char major[] = "3.";

    if (strncmp(version, major, strlen(major)) != 0)
        return NULL;
    if (strstr(version, "free-threading") || strstr(version, "PyPy"))
        return NULL;

    long minor_version = strtol(version + strlen(major), NULL, 10);
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        if (layouts[i].minor_version == minor_version)
            return &layouts[i];
    }
    return NULL;
}
