/* The bytes of a file or pipe, unpacked on the way if they are gzipped. */
#ifndef WHYWAIT_LOAD_INPUT_H
#define WHYWAIT_LOAD_INPUT_H

#include <stddef.h>
#include <sys/types.h>
#include <zlib.h>

#include "trace/trace.h"

/* No string in a trace may be longer. The longest real ones, kernel names, have tens of KiB. */
enum { LONGEST_STRING_MIB = 16 };

struct input {
    const char *path;
    bool cut;            /* the gzip stream stopped short of its end */
    char head[4096 + 1]; /* the first bytes, then a NUL; input_read() still gives them out */
    size_t head_bytes;

    int fd;
    bool regular, packed, between_members, ended;
    size_t head_given;
    uint64_t file_bytes, bytes_read, bytes_unpacked;
    z_stream z; /* next_in and avail_in hold what was read ahead, packed or not */
    unsigned char ahead[64 << 10];
};

/* Where the traces of a file go. */
struct delivery {
    trace_sink *sink;
    void *closure;
};

struct input *input_open(const char *path, struct error *err);
void input_close(struct input *in);

/* Fills `to` unless the input ends first. The number of bytes, or -1. */
ssize_t input_read(struct input *in, void *to, size_t room, struct error *err);
/* Writes all that is still unread to `fd`. */
bool input_copy(struct input *in, int fd, struct error *err);
/* A new descriptor of a regular file with the whole content, or -1. What is gzipped or comes from
 * a pipe goes to a nameless file in scratch_folder(). Not for use after input_read(). */
int input_as_file(struct input *in, struct error *err);

const char *scratch_folder(void);

#endif
