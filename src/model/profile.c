/* Reads a machine profile. It is parsed as a stream, so that a trace given by mistake costs no
 * memory, and every figure is checked, since the model divides by some and allocates by others. */
#include "model/profile.h"

#include <errno.h>
#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <yajl/yajl_parse.h>

#include "base/alloc.h"

const struct profile default_profile = {
    .queue_depth = 1021,
    .staging_bytes = 2 << 20,
    .launch_ns = 4000,
    .upload_bytes_per_ms = 52428800, /* 16 MiB in 0.32 ms */
    .download_bytes_per_ms = 52428800,
    .concurrent_kernels = 128,
};

/* The limits lie far beyond any real machine. They keep the model's arithmetic from overflowing. */
#define MAX_BYTES (INT64_C(1) << 40)
enum { MAX_QUEUE_DEPTH = 1 << 20, MAX_CONCURRENT_KERNELS = 1 << 16 };

#define FIELD(member) .name = #member, .offset = offsetof(struct profile, member)

static const struct field {
    const char *name;
    size_t offset;
    int64_t min, max;
} fields[] = {
    {FIELD(queue_depth), .min = 1, .max = MAX_QUEUE_DEPTH},
    {FIELD(staging_bytes), .min = 0, .max = MAX_BYTES},
    {FIELD(launch_ns), .min = 0, .max = SECOND},
    {FIELD(upload_bytes_per_ms), .min = 1, .max = MAX_BYTES},
    {FIELD(download_bytes_per_ms), .min = 1, .max = MAX_BYTES},
    {FIELD(concurrent_kernels), .min = 1, .max = MAX_CONCURRENT_KERNELS},
};

/* A real profile has a few kilobytes. A file beyond this is a trace, and is not read to its end. */
enum { MAX_PROFILE_BYTES = 1 << 20 };

enum { BLOCK_BYTES = 4096, MAX_KEY_BYTES = 32 };

/* Stands for any JSON value that is not a whole number. No field accepts it. */
enum { NOT_AN_INTEGER = -1 };

struct reader {
    struct profile profile;
    int64_t version;
    const struct field *bad_field; /* the first whose value cannot be used */

    size_t depth;            /* of open objects and arrays */
    char key[MAX_KEY_BYTES]; /* of the outermost object's value that comes next, or "" */
};

static const struct field *find_field(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (strcmp(fields[i].name, name) == 0)
            return &fields[i];
    return NULL;
}

bool profile_get(const struct profile *profile, const char *name, int64_t *value)
{
    const struct field *field = find_field(name);
    if (!field)
        return false;

    memcpy(value, (const char *)profile + field->offset, sizeof *value);
    return true;
}

static void set_field(struct reader *r, const struct field *field, int64_t value)
{
    if (field->min <= value && value <= field->max)
        memcpy((char *)&r->profile + field->offset, &value, sizeof value);
    else if (!r->bad_field)
        r->bad_field = field;
}

/* Takes the value of the pending key. Like yajl's callbacks below, it returns true to go on. */
static int take_value(struct reader *r, int64_t value)
{
    const struct field *field = find_field(r->key);

    if (field)
        set_field(r, field, value);
    else if (strcmp(r->key, PROFILE_VERSION_KEY) == 0)
        r->version = value;

    r->key[0] = '\0';
    return true;
}

static int on_number(void *reader, const char *digits, size_t length)
{
    char *text = xstrndup(digits, length);
    char *end;
    int64_t value = strtoll(text, &end, 10);

    if (*end)
        value = NOT_AN_INTEGER;
    free(text);
    return take_value(reader, value);
}

static int on_boolean(void *reader, int value __attribute__((unused)))
{
    return take_value(reader, NOT_AN_INTEGER);
}

static int on_string(void *reader, const unsigned char *text __attribute__((unused)),
                     size_t length __attribute__((unused)))
{
    return take_value(reader, NOT_AN_INTEGER);
}

static int on_key(void *reader, const unsigned char *text, size_t length)
{
    struct reader *r = reader;

    /* Keys of inner objects, and keys too long for any field, become "" and match nothing. */
    if (r->depth != 1 || length >= sizeof r->key)
        length = 0;

    memcpy(r->key, text, length);
    r->key[length] = '\0';
    return true;
}

static int on_open(void *reader)
{
    struct reader *r = reader;

    r->depth++;
    return take_value(r, NOT_AN_INTEGER);
}

static int on_close(void *reader)
{
    struct reader *r = reader;

    r->depth--;
    return true;
}

static bool parse(FILE *in, yajl_handle parser, const char *path, struct error *err)
{
    unsigned char block[BLOCK_BYTES];
    size_t at = 0;

    for (;;) {
        size_t got = fread(block, 1, sizeof block, in);
        if (!got)
            break;

        if (at >= MAX_PROFILE_BYTES)
            return fail(err, "%s is too long to be a profile; whywait probe makes one", path);
        if (yajl_parse(parser, block, got) != yajl_status_ok)
            return fail(err, "%s is no profile: bad JSON at byte %zu; whywait probe makes one",
                        path, at + yajl_get_bytes_consumed(parser));
        at += got;
    }

    if (ferror(in))
        return fail(err, "cannot read %s: %s", path, strerror(errno));
    if (yajl_complete_parse(parser) != yajl_status_ok)
        return fail(err, "%s is empty or cut short; whywait probe makes a new profile", path);
    return true;
}

static bool validate(const struct reader *r, const char *path, struct error *err)
{
    if (r->version < 1)
        return fail(err, "%s is no profile: it has no version in \"%s\"; whywait probe makes one",
                    path, PROFILE_VERSION_KEY);

    if (r->version > PROFILE_VERSION)
        return fail(err, "%s is a profile of version %" PRId64 "; this whywait reads up to %d",
                    path, r->version, PROFILE_VERSION);

    const struct field *bad = r->bad_field;
    if (bad)
        return fail(err, "%s: \"%s\" must be a whole number from %" PRId64 " to %" PRId64, path,
                    bad->name, bad->min, bad->max);
    return true;
}

bool profile_load(struct profile *profile, const char *path, struct error *err)
{
    static const yajl_callbacks callbacks = {
        .yajl_boolean = on_boolean,
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_start_map = on_open,
        .yajl_map_key = on_key,
        .yajl_end_map = on_close,
        .yajl_start_array = on_open,
        .yajl_end_array = on_close,
    };

    FILE *in = fopen(path, "re");
    if (!in)
        return fail(err, "cannot open the profile %s: %s", path, strerror(errno));

    struct reader reader = {.profile = default_profile};
    yajl_handle parser = yajl_alloc(&callbacks, NULL, &reader);
    bool is_json = parse(in, parser, path, err);
    yajl_free(parser);
    fclose(in);

    if (!is_json || !validate(&reader, path, err))
        return false;

    *profile = reader.profile;
    return true;
}
