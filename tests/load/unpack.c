/* `unpack FILE` prints a recording's records, uncompressed: to search in, and to seed the fuzzer.
 */
#include <stdio.h>
#include <zstd.h>

#include "wire/trace_format.h"

int main(int argc, char **argv)
{
    static char stored[ZSTD_COMPRESSBOUND(BLOCK_MAX_BYTES)], records[BLOCK_MAX_BYTES];
    struct block_head head;
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    if (!file || fseek(file, sizeof(struct file_head), SEEK_SET) != 0)
        return 2;
    while (fread(&head, sizeof head, 1, file) == 1 && head.stored_bytes <= sizeof stored &&
           fread(stored, head.stored_bytes, 1, file) == 1) {
        size_t bytes = ZSTD_decompress(records, sizeof records, stored, head.stored_bytes);
        if (ZSTD_isError(bytes))
            return 1;
        fwrite(records, 1, bytes, stdout);
    }
    return fclose(file);
}
