/* Writes a whole output file. */
#include "base/save.h"

bool output_save(const char *path, output_writer *write, const void *data, struct error *err)
{
    if (!path)
        return true;

    FILE *out = output_open(path, err);
    if (!out)
        return false;

    write(data, out);
    return output_close(out, path, err);
}
