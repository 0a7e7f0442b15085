/* `time_symbols BINARY < ADDRESSES` times the search for names, lines and tail calls at these
 * return addresses, which are hexadecimal. To take those of all calls of C++ functions:
 *
 *     objdump -d --no-show-raw-insn BINARY | awk 'after { print $1 } { after = /call.*<_Z/ }'
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "symbols/tail_calls.h"

static void count_frame(const struct source_frame *frame, void *frames)
{
    (void)frame;
    ++*(unsigned *)frames;
}

int main(int argc, char **argv)
{
    struct error err;
    struct binary *binary = binary_open(argc > 1 ? argv[1] : "", "", &err);
    if (!binary) {
        fprintf(stderr, "%s\n", err.text);
        return 2;
    }

    unsigned addresses = 0;
    unsigned frames = 0;
    char line[64];

    while (fgets(line, sizeof line, stdin)) {
        uint64_t address = strtoull(line, NULL, 16);

        binary_look_up(binary, address - 1, count_frame, &frames);
        frames += find_tail_calls(binary, address, ANY_DRIVER_CALL).count;
        addresses++;
    }

    printf("%u frames at %u addresses: %.2f s\n", frames, addresses,
           (double)clock() / CLOCKS_PER_SEC);
    binary_close(binary);
    return 0;
}
