/* Any bytes as the records of a recording. They are given unpacked, since no mutation of a packed
 * block would pass its checksum; the same bytes then follow the file's head as they are. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "harness.h"
#include "load/wwt/recording.h"

static struct recording *open_with(const uint8_t *data, size_t bytes)
{
    static const struct file_head head = {TRACE_MAGIC, TRACE_VERSION, 0};
    struct error err;
    int fd = file_of((const uint8_t *)&head, sizeof head);
    if (pwrite(fd, data, bytes, sizeof head) != (ssize_t)bytes)
        abort();
    return recording_open("input", fd, &err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    recording_close(open_with(data, bytes));
    struct recording *r = open_with(data, 0);
    struct record_head head;
    for (size_t at = 0; at + sizeof head <= bytes; at += sizeof head + head.bytes) {
        memcpy(&head, data + at, sizeof head);
        if (head.bytes <= bytes - at - sizeof head) /* the upper flags, unused, pick a thread */
            recording_take(r, head.flags >> 12, head, (const char *)data + at + sizeof head);
    }
    check_trace(recording_to_trace(r), NULL, NULL);
    recording_close(r);
    return 0;
}
