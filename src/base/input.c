/* Reads input and unpacks it. Reading never seeks, so a pipe serves as well as a file.
 *
 * ISA-L unpacks a trace in less than half of zlib's time, which was a fifth of an import's. */
#include "base/input.h"

#include <errno.h>
#include <fcntl.h>
#include <isa-l/igzip_lib.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/progress.h"

/* Real traces unpack to between 3 and 30 times their size; only filler gets near deflate's 1,032.
 * This refuses such a file within a second. */
enum { MAX_UNPACK_RATIO = 500 };
/* Up to this size a file does no harm, whatever its ratio. */
enum { RATIO_EXEMPT_MIB = 128 };
/* The last resort, far above any real trace: it ends a stream that would go on for ever. */
enum { MAX_UNPACKED_GIB = 256 };

enum { READ_AHEAD_BYTES = 64 << 10, COPY_BYTES = 128 << 10 };

static const unsigned char gzip_magic[] = {0x1f, 0x8b};

/* A gzip file may be several members in a row, and may be padded with zeros after the last. */
enum gzip_place { BETWEEN_MEMBERS, IN_HEADER, IN_DATA, AT_END };

struct input_source {
    int fd;
    uint64_t file_bytes; /* 0 for a pipe */
    uint64_t bytes_read, bytes_unpacked;
    size_t head_given; /* how much of the head input_read() has given out */

    bool is_gzip;
    enum gzip_place place;
    struct isal_gzip_header header; /* ISA-L's own would be lost between two reads */

    /* Its next_in and avail_in say what is left of `ahead`, whether gzipped or not. */
    struct inflate_state inflater;
    unsigned char ahead[READ_AHEAD_BYTES];
};

/* Fills `to` from the descriptor, unless that ends first. Returns the number of bytes, or -1. */
static ssize_t read_fully(struct input *in, void *to, size_t room, struct error *err)
{
    struct input_source *source = in->source;
    size_t done = 0;

    while (done < room) {
        ssize_t got = read(source->fd, (char *)to + done, room - done);
        if (got == 0)
            break;
        if (got > 0) {
            done += (size_t)got;
        } else if (errno != EINTR) {
            error_set(err, "%s: %s", in->path, strerror(errno));
            return -1;
        }
    }

    source->bytes_read += done;
    progress_show("reading", in->path, source->bytes_read, source->file_bytes);
    return (ssize_t)done;
}

static bool read_ahead(struct input *in, struct error *err)
{
    struct input_source *source = in->source;
    ssize_t got = read_fully(in, source->ahead, sizeof source->ahead, err);
    if (got < 0)
        return false;

    source->inflater.next_in = source->ahead;
    source->inflater.avail_in = (uint32_t)got;
    return true;
}

static bool check_unpacked_size(const struct input *in, struct error *err)
{
    uint64_t unpacked = in->source->bytes_unpacked;

    if (unpacked > (uint64_t)MAX_UNPACKED_GIB << 30)
        return fail(err, "%s: unpacks to more than the limit of %d GiB", in->path,
                    MAX_UNPACKED_GIB);

    bool is_exempt = unpacked <= (uint64_t)RATIO_EXEMPT_MIB << 20;
    if (!is_exempt && unpacked / MAX_UNPACK_RATIO > in->source->bytes_read)
        return fail(err,
                    "%s: unpacks to more than the limit of %d times its size; if it is a real "
                    "trace, gunzip it first",
                    in->path, MAX_UNPACK_RATIO);
    return true;
}

/* Goes on until the input or the room is used up, or the place changes. Returns ISA-L's status. */
static int advance_in_gzip(struct input_source *source)
{
    struct inflate_state *inflater = &source->inflater;
    int status = ISAL_DECOMP_OK;

    if (source->place == IN_DATA) {
        status = isal_inflate(inflater);
        if (inflater->block_state == ISAL_BLOCK_FINISH)
            source->place = BETWEEN_MEMBERS;
    } else if (source->place == IN_HEADER) {
        status = isal_read_gzip_header(inflater, &source->header);
        if (status == ISAL_DECOMP_OK)
            source->place = IN_DATA;
    } else if (!inflater->avail_in || *inflater->next_in == 0) {
        source->place = AT_END;
    } else if (*inflater->next_in != gzip_magic[0]) {
        status = ISAL_INVALID_WRAPPER; /* ISA-L would first wait for a whole header */
    } else {
        isal_inflate_reset(inflater);
        isal_gzip_header_init(&source->header);
        inflater->crc_flag = ISAL_GZIP_NO_HDR_VER;
        source->place = IN_HEADER;
    }
    return status;
}

static const char *damage_text(int status)
{
    if (status == ISAL_INCORRECT_CHECKSUM)
        return "a wrong checksum";
    if (status == ISAL_INVALID_WRAPPER || status == ISAL_UNSUPPORTED_METHOD)
        return "an invalid header";
    return "an invalid code";
}

static bool inflate_some(struct input *in, struct error *err)
{
    struct input_source *source = in->source;

    if (!source->inflater.avail_in && !read_ahead(in, err))
        return false;

    bool at_end_of_file = !source->inflater.avail_in;
    enum gzip_place place = source->place;
    uint32_t room = source->inflater.avail_out;

    int status = advance_in_gzip(source);
    if (status < 0)
        return fail(err, "%s: its gzip data is damaged (%s); copy the file again", in->path,
                    damage_text(status));

    if (at_end_of_file && source->place == place && source->inflater.avail_out == room) {
        source->place = AT_END;
        in->is_cut = true;
    }
    return true;
}

static ssize_t read_gzip(struct input *in, void *to, size_t room, struct error *err)
{
    struct input_source *source = in->source;

    source->inflater.next_out = to;
    source->inflater.avail_out = (uint32_t)room;
    while (source->inflater.avail_out && source->place != AT_END)
        if (!inflate_some(in, err))
            return -1;

    size_t got = room - source->inflater.avail_out;
    source->bytes_unpacked += got;
    if (!check_unpacked_size(in, err))
        return -1;
    return (ssize_t)got;
}

/* Gives out what was read ahead, and then reads straight into `to`. */
static ssize_t read_plain(struct input *in, void *to, size_t room, struct error *err)
{
    struct inflate_state *ahead = &in->source->inflater;
    size_t buffered = (size_t)min64((int64_t)room, ahead->avail_in);

    memcpy(to, ahead->next_in, buffered);
    ahead->next_in += buffered;
    ahead->avail_in -= (uint32_t)buffered;

    ssize_t got = read_fully(in, (char *)to + buffered, room - buffered, err);
    if (got < 0)
        return -1;
    return (ssize_t)buffered + got;
}

static ssize_t read_content(struct input *in, void *to, size_t room, struct error *err)
{
    if (in->source->is_gzip)
        return read_gzip(in, to, room, err);
    return read_plain(in, to, room, err);
}

ssize_t input_read(struct input *in, void *to, size_t room, struct error *err)
{
    size_t *given = &in->source->head_given;
    size_t from_head = (size_t)min64((int64_t)room, (int64_t)(in->head_bytes - *given));

    memcpy(to, in->head + *given, from_head);
    *given += from_head;

    ssize_t got = read_content(in, (char *)to + from_head, room - from_head, err);
    if (got < 0)
        return -1;
    return (ssize_t)from_head + got;
}

/* Opens the path, and finds out what kind of file it is and whether it is gzipped. */
static bool open_source(struct input *in, struct error *err)
{
    struct input_source *source = in->source;
    struct stat status;

    source->fd = open(in->path, O_RDONLY | O_CLOEXEC);
    if (source->fd < 0 || fstat(source->fd, &status) != 0)
        return fail(err, "%s: %s", in->path, strerror(errno));
    if (S_ISREG(status.st_mode))
        source->file_bytes = (uint64_t)status.st_size;

    isal_inflate_init(&source->inflater);
    if (!read_ahead(in, err))
        return false;

    source->is_gzip = source->inflater.avail_in >= sizeof gzip_magic &&
                      memcmp(source->ahead, gzip_magic, sizeof gzip_magic) == 0;
    in->is_plain_file = S_ISREG(status.st_mode) && !source->is_gzip;
    return true;
}

static bool read_head(struct input *in, struct error *err)
{
    ssize_t got = read_content(in, in->head, INPUT_HEAD_BYTES, err);
    if (got < 0)
        return false;

    in->head_bytes = (size_t)got;
    return true;
}

struct input *input_open(const char *path, struct error *err)
{
    struct input *in = xcalloc(1, sizeof *in);
    in->path = path;
    in->source = xcalloc(1, sizeof *in->source);

    if (!open_source(in, err) || !read_head(in, err)) {
        input_close(in);
        return NULL;
    }
    return in;
}

struct input *input_open_regular(const char *path)
{
    struct stat status;
    struct error ignored;

    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    return input_open(path, &ignored);
}

void input_close(struct input *in)
{
    if (!in)
        return;

    if (in->source->fd >= 0)
        close(in->source->fd);
    free(in->source);
    free(in);
}

const char *scratch_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

static void explain_scratch_failure(const struct input *in, struct error *err)
{
    error_set(err, "%s: cannot unpack it into %s: %s; set TMPDIR to another folder", in->path,
              scratch_folder(), strerror(errno));
}

static bool write_fully(int fd, const char *bytes, size_t count)
{
    size_t done = 0;

    while (done < count) {
        ssize_t put = write(fd, bytes + done, count - done);
        if (put >= 0)
            done += (size_t)put;
        else if (errno != EINTR)
            return false;
    }
    return true;
}

bool input_copy(struct input *in, int fd, struct error *err)
{
    char *block = xmalloc(COPY_BYTES);
    ssize_t got;

    do {
        got = input_read(in, block, COPY_BYTES, err);
    } while (got > 0 && write_fully(fd, block, (size_t)got));

    /* The loop leaves bytes behind only if it could not write them. */
    if (got > 0)
        explain_scratch_failure(in, err);
    free(block);
    return got == 0;
}

int open_nameless_file(void)
{
    char *path = xasprintf("%s/whywait.XXXXXX", scratch_folder());
    int fd = mkostemp(path, O_CLOEXEC);

    if (fd >= 0)
        unlink(path);
    free(path);
    return fd;
}

int input_as_file(struct input *in, struct error *err)
{
    int fd = in->is_plain_file ? fcntl(in->source->fd, F_DUPFD_CLOEXEC, 0) : open_nameless_file();
    if (fd < 0) {
        explain_scratch_failure(in, err);
        return -1;
    }

    if (!in->is_plain_file && !input_copy(in, fd, err)) {
        close(fd);
        return -1;
    }

    lseek(fd, 0, SEEK_SET);
    return fd;
}
