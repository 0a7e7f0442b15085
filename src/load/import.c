/* Tells a file's format by its first bytes, and hands it to that format's reader. */
#include "load/import.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "load/kineto/kineto.h"
#include "load/nsys/nsys.h"
#include "wire/trace_format.h"

#define MAGIC(text) text, sizeof(text) - 1

static const struct signature {
    const char *magic;
    size_t bytes;
    enum file_format format;
    const char *refusal; /* for FORMAT_NONE: what the file is, and what to do */
} signatures[] = {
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
    {MAGIC("\xff\xfe"), .refusal = "UTF-16 text; convert it with `iconv -f UTF-16 -t UTF-8`"},
    {MAGIC("\xfe\xff"), .refusal = "UTF-16 text; convert it with `iconv -f UTF-16 -t UTF-8`"},
    {MAGIC("version https://git-lfs"), .refusal = "a Git LFS pointer; run `git lfs pull`"},
};

static const struct signature *signature_of(const struct input *in)
{
    static const struct signature json = {.format = FORMAT_JSON};
    static const struct signature tar = {.refusal = "a tar archive; unpack it first"};
    static const struct signature unknown = {
        .refusal = "not a trace: whywait reads its own traces, Nsight Systems reports and SQLite "
                   "exports, and the JSON of PyTorch's profiler"};
    enum { TAR_MAGIC_AT = 257 };

    for (const struct signature *s = signatures; s < signatures + COUNT_OF(signatures); s++)
        if (in->head_bytes >= s->bytes && memcmp(in->head, s->magic, s->bytes) == 0)
            return s;
    const char *text = in->head + strspn(in->head, "\xef\xbb\xbf \t\r\n");
    if (*text == '{' || *text == '[' || text == in->head + sizeof in->head - 1)
        return &json;
    return starts_with(in->head + TAR_MAGIC_AT, "ustar") ? &tar : &unknown;
}

enum file_format import_format(const char *path)
{
    struct stat status;
    struct error ignored;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return FORMAT_NONE;
    struct input *in = input_open(path, &ignored);
    enum file_format format = in ? signature_of(in)->format : FORMAT_NONE;
    /* Folders hold other JSON too, such as whywait's own reports. */
    if (format == FORMAT_JSON &&
        !contains_any(in->head, LIST("\"traceEvents\"", "\"deviceProperties\"",
                                     "\"distributedInfo\"", "\"schemaVersion\"", "\"ph\"")))
        format = FORMAT_NONE;
    input_close(in);
    return format;
}

/* Takes the descriptor, or the -1 of a failure to get one. */
static bool import_database(int fd, const char *path, struct delivery to, struct error *err)
{
    if (fd < 0)
        return false;
    bool ok = nsys_read(fd, path, to, err);
    close(fd);
    return ok;
}

static bool import_input(struct input *in, struct delivery to, int *own_fd, struct error *err)
{
    if (!in->head_bytes)
        return fail(err, "%s: the file is %s", in->path,
                    in->is_cut ? "gzip data that is cut off at its start" : "empty");
    const struct signature *signature = signature_of(in);
    switch (signature->format) {
    case FORMAT_OWN:
        *own_fd = input_as_file(in, err);
        return *own_fd >= 0;
    case FORMAT_SQLITE:
        return import_database(input_as_file(in, err), in->path, to, err);
    case FORMAT_NSYS_REPORT:
        return import_database(nsys_export(in, err), in->path, to, err);
    case FORMAT_JSON:
        return kineto_read(in, to, err);
    default:
        return fail(err, "%s: this is %s", in->path, signature->refusal);
    }
}

bool import_file(const char *path, trace_sink *sink, void *closure, int *own_fd, struct error *err)
{
    *own_fd = -1;
    struct input *in = input_open(path, err);
    bool ok = in && import_input(in, (struct delivery){sink, closure}, own_fd, err);
    input_close(in);
    return ok;
}
