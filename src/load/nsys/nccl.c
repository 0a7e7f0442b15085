/* An export has payloads only with --include-blobs. Without them, NCCL's collectives are known by
 * their kernels, which the model finds. */
#include "load/nsys/nccl.h"

#include <string.h>

#include "base/hash.h"
#include "wire/nccl_ranges.h"

/* What comes before a payload in the column binaryData, as of Nsight Systems 2026.2. */
struct blob_head {
    uint32_t domain, unused, schema, unused_too;
    uint64_t bytes, bytes_with_head;
};

struct payload {
    const struct map *offsets;
    uint64_t schema; /* with its domain */
    const char *data;
    size_t bytes;
};

static uint64_t field_key(uint64_t schema, enum nccl_field field)
{
    return hash_word(hash_word(0, schema), field);
}

/* By schema and field. That of a schema's first entry is NULL, for 0. */
static struct map read_offsets(struct database *db)
{
    enum { DOMAIN, SCHEMA, NAME, OFFSET };
    static const column_names columns[] = {
        [DOMAIN] = {"domainId"}, [SCHEMA] = {"schemaId"}, [NAME] = {"name"}, [OFFSET] = {"offset"}};
    struct map offsets = {0};

    sqlite3_stmt *row =
        database_select(db, (struct select){"NVTX_PAYLOAD_SCHEMA_ENTRIES", COLUMNS(columns)});
    while (database_next(db, row)) {
        uint64_t schema = key_pair(column_u32(row, DOMAIN), column_u32(row, SCHEMA));

        for (size_t i = 0; i < COUNT_OF(nccl_fields); i++)
            if (strcmp(column_text(row, NAME), nccl_fields[i].name) == 0)
                map_set(&offsets, field_key(schema, nccl_fields[i].field), column_u32(row, OFFSET));
    }
    return offsets;
}

/* It has no bytes if the blob is of another form. */
static struct payload payload_in(const struct map *offsets, sqlite3_stmt *row, int column)
{
    const char *blob = sqlite3_column_blob(row, column);
    size_t bytes = (size_t)sqlite3_column_bytes(row, column);
    struct blob_head head;

    if (bytes < sizeof head)
        return (struct payload){.offsets = offsets};

    memcpy(&head, blob, sizeof head);
    if (head.bytes > bytes - sizeof head || head.bytes_with_head != sizeof head + head.bytes)
        return (struct payload){.offsets = offsets};
    return (struct payload){offsets, key_pair(head.domain, head.schema), blob + sizeof head,
                            head.bytes};
}

/* Leaves `value` alone, and returns false, if the payload has no such field. */
static bool read_field(const struct payload *payload, enum nccl_field field, void *value,
                       size_t bytes)
{
    size_t offset = map_get(payload->offsets, field_key(payload->schema, field));
    if (offset == NONE || offset + bytes > payload->bytes)
        return false;

    memcpy(value, payload->data + offset, bytes);
    return true;
}

#define READ_FIELD(payload, field, value) read_field(payload, field, &(value), sizeof(value))

/* `c` has the range's time and name. */
static void take_range(struct trace *t, struct collective c, const struct payload *payload)
{
    struct communicator_record communicator;
    if (!READ_FIELD(payload, FIELD_COMMUNICATOR, communicator.id))
        return;

    if (READ_FIELD(payload, FIELD_SIZE, communicator.size) &&
        READ_FIELD(payload, FIELD_MEMBER, communicator.member))
        trace_describe_communicator(t, communicator.id, communicator.size, communicator.member);

    for (size_t i = 0; i < COUNT_OF(nccl_functions); i++) {
        if (strcmp(trace_text(t, c.name), nccl_functions[i].name) != 0)
            continue;

        c.kind = (uint8_t)nccl_functions[i].kind;
        c.communicator = trace_communicator(t, communicator.id);
        READ_FIELD(payload, FIELD_BYTES, c.bytes);
        READ_FIELD(payload, FIELD_PEER, c.peer);
        VEC_PUSH(&t->collectives, c);
    }
}

void nsys_read_nccl(struct nsys_reader *reader)
{
    enum { START, END, THREAD, NAME, BLOB };
    static const column_names columns[] = {
        [START] = {"start"}, [END] = {"end"},         [THREAD] = {"globalTid"},
        [NAME] = {"textId"}, [BLOB] = {"binaryData"},
    };
    struct select ranges = {
        "NVTX_EVENTS",
        COLUMNS(columns),
        .clauses = "WHERE binaryData IS NOT NULL",
    };

    if (!reader->has_payloads)
        return;

    struct map offsets = read_offsets(reader->db);
    sqlite3_stmt *row = offsets.used ? database_select(reader->db, ranges) : NULL;

    while (database_next(reader->db, row)) {
        if (column_i64(row, THREAD) >> NSYS_ID_BITS != reader->process_key)
            continue;

        struct payload payload = payload_in(&offsets, row, BLOB);
        struct collective c = {
            .start_ns = column_i64(row, START),
            .end_ns = column_i64(row, END),
            .peer = NO_PEER,
            .name = nsys_name(reader, row, NAME),
            .thread = nsys_thread(reader, row, THREAD),
            .flags = COLLECTIVE_ON_GPU,
        };

        take_range(reader->builder.trace, c, &payload);
    }
    map_free(&offsets);
}
