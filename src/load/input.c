/* Reads and unpacks input. It never seeks, so a pipe serves as well as a file. */
#include "load/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/progress.h"

/* Real traces unpack to between 3 and 30 times their size; only filler gets near deflate's 1,032.
 * The ratio refuses such a file within a second, long before the size could. */
enum { MAX_UNPACKED_GIB = 256, MAX_RATIO = 500, RATIO_APPLIES_FROM = 128 << 20 };

enum { GZIP_WINDOW = MAX_WBITS + 16, COPY_BYTES = 128 << 10 };

static ssize_t read_fully(struct input *in, void *to, size_t room, struct error *err)
{
    size_t done = 0;
    while (done < room) {
        ssize_t got = read(in->fd, (char *)to + done, room - done);
        if (got == 0)
            break;
        if (got < 0 && errno != EINTR) {
            error_set(err, "%s: %s", in->path, strerror(errno));
            return -1;
        }
        done += (size_t)max64(got, 0);
    }
    in->bytes_read += done;
    progress_show("reading", in->path, in->bytes_read, in->file_bytes);
    return (ssize_t)done;
}

static bool read_ahead(struct input *in, struct error *err)
{
    ssize_t got = read_fully(in, in->ahead, sizeof in->ahead, err);
    in->z.next_in = in->ahead;
    in->z.avail_in = (uInt)max64(got, 0);
    return got >= 0;
}

static bool within_limits(const struct input *in, struct error *err)
{
    if (in->bytes_unpacked > (uint64_t)MAX_UNPACKED_GIB << 30)
        return fail(err, "%s: unpacks to more than the limit of %d GiB", in->path,
                    MAX_UNPACKED_GIB);
    if (in->bytes_unpacked > RATIO_APPLIES_FROM && in->bytes_unpacked / MAX_RATIO > in->bytes_read)
        return fail(err,
                    "%s: unpacks to more than the limit of %d times its size; if it is a real "
                    "trace, gunzip it first",
                    in->path, MAX_RATIO);
    return true;
}

/* A gzip file may be several members in a row, and may be padded with zeros after the last. */
static bool inflate_some(struct input *in, struct error *err)
{
    if (!in->z.avail_in && !read_ahead(in, err))
        return false;
    bool drained = !in->z.avail_in;
    if (in->between_members && (drained || *in->z.next_in == 0)) {
        in->ended = true;
        return true;
    }
    int status = inflate(&in->z, Z_NO_FLUSH);
    in->between_members = status == Z_STREAM_END;
    if (status == Z_STREAM_END)
        inflateReset(&in->z);
    else if (status == Z_BUF_ERROR && drained)
        in->ended = in->cut = true;
    else if (status != Z_OK)
        return fail(err, "%s: its gzip data is damaged (%s); copy the file again", in->path,
                    in->z.msg ? in->z.msg : zError(status));
    return true;
}

static ssize_t read_packed(struct input *in, void *to, size_t room, struct error *err)
{
    in->z.next_out = to;
    in->z.avail_out = (uInt)room;
    while (in->z.avail_out && !in->ended)
        if (!inflate_some(in, err))
            return -1;
    in->bytes_unpacked += room - in->z.avail_out;
    return within_limits(in, err) ? (ssize_t)(room - in->z.avail_out) : -1;
}

static ssize_t read_plain(struct input *in, void *to, size_t room, struct error *err)
{
    size_t early = room < in->z.avail_in ? room : in->z.avail_in;
    memcpy(to, in->z.next_in, early);
    in->z.next_in += early;
    in->z.avail_in -= (uInt)early;
    ssize_t got = read_fully(in, (char *)to + early, room - early, err);
    return got < 0 ? -1 : got + (ssize_t)early;
}

ssize_t input_read(struct input *in, void *to, size_t room, struct error *err)
{
    size_t early = (size_t)min64((int64_t)room, (int64_t)(in->head_bytes - in->head_given));
    memcpy(to, in->head + in->head_given, early);
    in->head_given += early;
    ssize_t got =
        (in->packed ? read_packed : read_plain)(in, (char *)to + early, room - early, err);
    return got < 0 ? -1 : got + (ssize_t)early;
}

static bool begin(struct input *in, struct error *err)
{
    struct stat status;
    if (in->fd < 0 || fstat(in->fd, &status) != 0)
        return fail(err, "%s: %s", in->path, strerror(errno));
    in->regular = S_ISREG(status.st_mode);
    in->file_bytes = in->regular ? (uint64_t)status.st_size : 0;
    if (!read_ahead(in, err))
        return false;
    in->packed = in->z.avail_in >= 2 && in->ahead[0] == 0x1f && in->ahead[1] == 0x8b;
    if (in->packed && inflateInit2(&in->z, GZIP_WINDOW) != Z_OK)
        return fail(err, "%s: out of memory", in->path);
    ssize_t got = input_read(in, in->head, sizeof in->head - 1, err);
    in->head_bytes = (size_t)max64(got, 0);
    return got >= 0;
}

struct input *input_open(const char *path, struct error *err)
{
    struct input *in = xcalloc(1, sizeof *in);
    in->path = path;
    in->fd = open(path, O_RDONLY | O_CLOEXEC);
    if (begin(in, err))
        return in;
    input_close(in);
    return NULL;
}

void input_close(struct input *in)
{
    if (!in)
        return;
    if (in->packed)
        inflateEnd(&in->z);
    if (in->fd >= 0)
        close(in->fd);
    free(in);
}

const char *scratch_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

static bool no_scratch(const struct input *in, struct error *err)
{
    return fail(err, "%s: cannot unpack it into %s: %s; set TMPDIR to another folder", in->path,
                scratch_folder(), strerror(errno));
}

static bool write_fully(int fd, const char *bytes, size_t count)
{
    for (size_t done = 0; done < count;) {
        ssize_t put = write(fd, bytes + done, count - done);
        if (put < 0 && errno != EINTR)
            return false;
        done += (size_t)max64(put, 0);
    }
    return true;
}

bool input_copy(struct input *in, int fd, struct error *err)
{
    char *block = xmalloc(COPY_BYTES);
    ssize_t got;
    while ((got = input_read(in, block, COPY_BYTES, err)) > 0) {
        if (!write_fully(fd, block, (size_t)got)) {
            no_scratch(in, err);
            break;
        }
    }
    free(block);
    return got == 0;
}

static int nameless_file(void)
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
    bool in_place = in->regular && !in->packed;
    int fd = in_place ? fcntl(in->fd, F_DUPFD_CLOEXEC, 0) : nameless_file();
    if (fd < 0) {
        no_scratch(in, err);
        return -1;
    }
    if (!in_place && !input_copy(in, fd, err)) {
        close(fd);
        return -1;
    }
    lseek(fd, 0, SEEK_SET);
    return fd;
}
