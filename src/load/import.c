/* Tells a file's format by its first bytes, and hands it to that format's reader. The file's name
 * plays no part. */
#include "load/import.h"

#include <string.h>
#include <unistd.h>

#include "base/input.h"
#include "base/text.h"
#include "load/kineto/kineto.h"
#include "load/nsys/export.h"
#include "load/nsys/nsys.h"
#include "wire/trace_format.h"

struct file_type {
    const char *magic; /* its first bytes */
    size_t magic_bytes;
    enum file_format format;
    const char *refusal; /* for FORMAT_NONE: what the file is, and what to do */
};

#define MAGIC(text) .magic = (text), .magic_bytes = sizeof(text) - 1
#define UTF16_REFUSAL "UTF-16 text; convert it with `iconv -f UTF-16 -t UTF-8`"

static const struct file_type types_with_magic[] = {
    {MAGIC(TRACE_MAGIC "\0"), .format = FORMAT_OWN},
    {MAGIC("SQLite format 3\0"), .format = FORMAT_SQLITE},
    {MAGIC("NVIDIA Tegra Profiler Report"), .format = FORMAT_NSYS_REPORT},

    {MAGIC("NVR\0"), .refusal = "an Nsight Compute report, which has no timeline; capture with "
                                "Nsight Systems or `whywait PROGRAM`"},
    {MAGIC("\211HDF"), .refusal = "an HDF5 file; export with `nsys export --type sqlite`"},
    {MAGIC("\177ELF"), .refusal = "a program, not a trace; to record it, run `whywait PROGRAM`"},
    {MAGIC("<?xml"), .refusal = "an XML file, not a trace"},
    {MAGIC("PK\3\4"), .refusal = "a zip archive; unpack it first"},
    {MAGIC("\x1f\x8b"), .refusal = "gzipped twice; unpack it first"},
    {MAGIC("\x28\xb5\x2f\xfd"), .refusal = "compressed with zstd; unpack it first"},
    {MAGIC("\3757zXZ"), .refusal = "compressed with xz; unpack it first"},
    {MAGIC("BZh"), .refusal = "compressed with bzip2; unpack it first"},
    {MAGIC("\xff\xfe"), .refusal = UTF16_REFUSAL},
    {MAGIC("\xfe\xff"), .refusal = UTF16_REFUSAL},
    {MAGIC("version https://git-lfs"), .refusal = "a Git LFS pointer; run `git lfs pull`"},
};

static const struct file_type json_type = {.format = FORMAT_JSON};
static const struct file_type tar_type = {.refusal = "a tar archive; unpack it first"};
static const struct file_type unknown_type = {
    .refusal = "not a trace: whywait reads its own traces, Nsight Systems reports and SQLite "
               "exports, and the JSON of PyTorch's profiler",
};

/* A tar archive starts with the name of its first file. Its magic comes later. */
enum { TAR_MAGIC_OFFSET = 257 };

/* JSON opens with a bracket, after any byte order mark and white space. A head that is all white
 * space counts too, since the bracket may still come. */
static bool looks_like_json(const struct input *in)
{
    size_t skipped = strspn(in->head, "\xef\xbb\xbf \t\r\n");
    return in->head[skipped] == '{' || in->head[skipped] == '[' || skipped == INPUT_HEAD_BYTES;
}

static const struct file_type *file_type_of(const struct input *in)
{
    for (size_t i = 0; i < COUNT_OF(types_with_magic); i++) {
        const struct file_type *type = &types_with_magic[i];
        if (in->head_bytes >= type->magic_bytes &&
            memcmp(in->head, type->magic, type->magic_bytes) == 0)
            return type;
    }

    if (looks_like_json(in))
        return &json_type;
    if (starts_with(in->head + TAR_MAGIC_OFFSET, "ustar"))
        return &tar_type;
    return &unknown_type;
}

enum file_format import_format(const char *path)
{
    struct input *in = input_open_regular(path);
    if (!in)
        return FORMAT_NONE;

    /* Folders hold other JSON too, such as whywait's own reports. */
    enum file_format format = file_type_of(in)->format;
    if (format == FORMAT_JSON && !kineto_recognises(in->head))
        format = FORMAT_NONE;

    input_close(in);
    return format;
}

/* Closes `fd`. It may be -1, from a failure that has already set the error. */
static bool import_database(int fd, const char *path, const struct load_request *request,
                            struct error *err)
{
    if (fd < 0)
        return false;

    bool ok = nsys_read(fd, path, request, err);
    close(fd);
    return ok;
}

static bool import_input(struct input *in, const struct load_request *request, int *own_fd,
                         struct error *err)
{
    if (!in->head_bytes && in->is_cut)
        return fail(err, "%s: the file is gzip data that is cut off at its start", in->path);
    if (!in->head_bytes)
        return fail(err, "%s: the file is empty", in->path);

    const struct file_type *type = file_type_of(in);
    switch (type->format) {
    case FORMAT_OWN:
        *own_fd = input_as_file(in, err);
        return *own_fd >= 0;
    case FORMAT_SQLITE:
        return import_database(input_as_file(in, err), in->path, request, err);
    case FORMAT_NSYS_REPORT:
        return import_database(nsys_export(in, err), in->path, request, err);
    case FORMAT_JSON:
        return kineto_read(in, request, err);
    default:
        return fail(err, "%s: this is %s", in->path, type->refusal);
    }
}

bool import_file(const char *path, const struct load_request *request, int *own_fd,
                 struct error *err)
{
    *own_fd = -1;

    struct input *in = input_open(path, err);
    if (!in)
        return false;

    bool ok = import_input(in, request, own_fd, err);
    input_close(in);
    return ok;
}
