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

#define FIELD(name) #name, offsetof(struct profile, name)
static const struct field {
    const char *name;
    size_t offset;
    int64_t least, most;
} fields[] = {
    {FIELD(queue_depth), 1, 1 << 20},
    {FIELD(staging_bytes), 0, INT64_C(1) << 40},
    {FIELD(launch_ns), 0, 1000000000},
    {FIELD(upload_bytes_per_ms), 1, INT64_C(1) << 40},
    {FIELD(download_bytes_per_ms), 1, INT64_C(1) << 40},
    {FIELD(concurrent_kernels), 1, 1 << 16},
};

enum { LONGEST_PROFILE = 1 << 20 };

struct reader {
    struct profile profile;
    size_t depth;
    char key[32]; /* of the outermost object's value that comes next, or "" */
    int64_t version;
    const struct field *bad; /* the first whose value cannot be used */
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
    if (field)
        memcpy(value, (const char *)profile + field->offset, sizeof *value);
    return field;
}

/* What is no whole number arrives as -1, which no field accepts. */
static int take_value(struct reader *r, int64_t value)
{
    const struct field *field = find_field(r->key);
    if (strcmp(r->key, PROFILE_VERSION_KEY) == 0)
        r->version = value;
    else if (field && value >= field->least && value <= field->most)
        memcpy((char *)&r->profile + field->offset, &value, sizeof value);
    else if (field && !r->bad)
        r->bad = field;
    r->key[0] = '\0';
    return true;
}

static int on_number(void *reader, const char *digits, size_t length)
{
    char *text = xstrndup(digits, length), *end;
    int64_t value = strtoll(text, &end, 10);
    if (*end)
        value = -1;
    free(text);
    return take_value(reader, value);
}

static int on_boolean(void *reader, int value __attribute__((unused)))
{
    return take_value(reader, -1);
}

static int on_string(void *reader, const unsigned char *text __attribute__((unused)),
                     size_t length __attribute__((unused)))
{
    return take_value(reader, -1);
}

static int on_key(void *reader, const unsigned char *text, size_t length)
{
    struct reader *r = reader;
    if (r->depth != 1 || length >= sizeof r->key)
        length = 0;
    memcpy(r->key, text, length);
    r->key[length] = '\0';
    return true;
}

static int on_open(void *reader)
{
    ((struct reader *)reader)->depth++;
    return take_value(reader, -1);
}

static int on_close(void *reader)
{
    ((struct reader *)reader)->depth--;
    return true;
}

static bool parse(FILE *in, yajl_handle parser, const char *path, struct error *err)
{
    unsigned char block[4096];
    size_t at = 0;
    for (size_t got; (got = fread(block, 1, sizeof block, in)); at += got) {
        if (at >= LONGEST_PROFILE)
            return fail(err, "%s is too long to be a profile; whywait probe makes one", path);
        if (yajl_parse(parser, block, got) != yajl_status_ok)
            return fail(err, "%s is no profile: bad JSON at byte %zu; whywait probe makes one",
                        path, at + yajl_get_bytes_consumed(parser));
    }
    if (ferror(in))
        return fail(err, "cannot read %s: %s", path, strerror(errno));
    if (yajl_complete_parse(parser) != yajl_status_ok)
        return fail(err, "%s is empty or cut short; whywait probe makes a new profile", path);
    return true;
}

static bool check(const struct reader *r, const char *path, struct error *err)
{
    if (r->version < 1)
        return fail(err, "%s is no profile: it has no version in \"%s\"; whywait probe makes one",
                    path, PROFILE_VERSION_KEY);
    if (r->version > PROFILE_VERSION)
        return fail(err, "%s is a profile of version %" PRId64 "; this whywait reads up to %d",
                    path, r->version, PROFILE_VERSION);
    if (r->bad)
        return fail(err, "%s: \"%s\" must be a whole number from %" PRId64 " to %" PRId64, path,
                    r->bad->name, r->bad->least, r->bad->most);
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
    bool good = parse(in, parser, path, err) && check(&reader, path, err);
    yajl_free(parser);
    fclose(in);
    if (good)
        *profile = reader.profile;
    return good;
}
