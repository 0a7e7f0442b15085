/* The bytes of a file or pipe, unpacked on the way if they are gzipped. */
#ifndef WHYWAIT_BASE_INPUT_H
#define WHYWAIT_BASE_INPUT_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "base/error.h"

/* Readers refuse a longer string, so that a damaged file cannot use up the memory. The longest
 * real ones, which are kernel names, have tens of KiB. */
enum { MAX_STRING_MIB = 16 };

enum { INPUT_HEAD_BYTES = 4096 };

struct input {
    const char *path;   /* borrowed */
    bool is_plain_file; /* neither a pipe nor gzipped, so `path` holds the content as it is */
    bool is_cut;        /* the gzip stream stopped short of its end */

    /* The start of the content, followed by a NUL, to tell the format by. input_read() still
     * gives these bytes out. */
    char head[INPUT_HEAD_BYTES + 1];
    size_t head_bytes;

    struct input_source *source; /* private */
};

/* Opens a file or pipe and reads its head. NULL on failure. */
struct input *input_open(const char *path, struct error *err);
/* For a look at the head alone. NULL unless `path` is a readable regular file: bytes taken from a
 * pipe would be lost to its real reader. */
struct input *input_open_regular(const char *path);
/* Accepts NULL. */
void input_close(struct input *in);

/* Fills `to` unless the input ends first. Returns the number of bytes, or -1. */
ssize_t input_read(struct input *in, void *to, size_t room, struct error *err);
/* Writes all that is still unread to `fd`, which is a file in scratch_folder(). */
bool input_copy(struct input *in, int fd, struct error *err);
/* Returns a new descriptor of a regular file with the whole content, or -1. What is gzipped or
 * comes from a pipe is copied to a nameless file. Not for use after input_read(). */
int input_as_file(struct input *in, struct error *err);

/* The folder for temporary files: $TMPDIR, or else /tmp. */
const char *scratch_folder(void);
/* A new file there, which goes when it is closed; or -1. */
int open_nameless_file(void);

#endif
