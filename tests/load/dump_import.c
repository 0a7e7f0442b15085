/* Prints what the importers make of a file, as one line of JSON a process, for the tests beside it.
 *
 *     dump_import FILE...          the traces, or the content if it is in whywait's own format
 *     dump_import --brief FILE     the same without their events
 *     dump_import --format FILE    the number that import_format() gives */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/json.h"
#include "load/import.h"
#include "model/complete.h"

static void put_name(json *j, const struct trace *t, const char *key, uint32_t name)
{
    json_text(j, key, trace_text(t, name));
}

static void put_numbers(json *j, const char *key, const uint32_t *numbers, size_t count)
{
    json_array(j, key);
    for (size_t i = 0; i < count; i++)
        json_integer(j, NULL, numbers[i]);
    json_array_end(j);
}

static void open_object_with_times(json *j, int64_t start_ns, int64_t end_ns)
{
    json_object(j, NULL);
    json_integer(j, "start", start_ns);
    json_integer(j, "end", end_ns);
}

static void put_stream(json *j, const struct trace *t, uint32_t stream)
{
    static const char *const kinds[] = {"unknown", "legacy", "blocking", "non-blocking", "thread"};

    if (stream == NONE) {
        json_null(j, "stream");
        return;
    }

    json_integer(j, "stream", t->streams.at[stream].id);
    json_text(j, "stream_kind", kinds[t->streams.at[stream].kind]);
}

static void put_stack(json *j, const struct trace *t, uint32_t stack)
{
    static const char *const kinds[] = {"native", "python", "operator"};

    json_array(j, "stack");
    for (; stack; stack = t->frames.at[stack].outer) {
        const struct frame *frame = &t->frames.at[stack];

        json_object(j, NULL);
        json_integer(j, "id", stack);
        json_text(j, "kind", kinds[frame->kind]);
        put_name(j, t, "function", frame->function);
        put_name(j, t, "file", frame->file);
        put_name(j, t, "module", frame->module);
        json_integer(j, "line", frame->line);
        json_bool(j, "line_is_first", frame->flags & FRAME_LINE_IS_FIRST);
        json_object_end(j);
    }
    json_array_end(j);
}

static void put_op(json *j, const struct trace *t, const struct op *op)
{
    open_object_with_times(j, op->start_ns, op->end_ns);
    if (op->kernel != NONE) {
        const struct kernel *kernel = &t->kernels.at[op->kernel];
        put_name(j, t, "name", kernel->name);
        put_numbers(j, "grid", kernel->grid, 3);
        put_numbers(j, "block", kernel->block, 3);
        json_integer(j, "shared", kernel->shared_bytes);
        json_integer(j, "registers", kernel->registers);
        json_integer(j, "local", (int64_t)kernel->local_total_bytes);
    }
    json_object_end(j);
}

static void put_call(json *j, const struct trace *t, uint32_t index)
{
    static const char *const directions[] = {"unknown", "H2D", "D2H", "D2D", "H2H"};
    static const char *const memories[] = {"unknown", "pageable", "pinned", "device", "managed"};
    const struct call *call = &t->calls.at[index];

    open_object_with_times(j, call->start_ns, call->end_ns);
    put_name(j, t, "name", t->call_names.at[call->name].name);
    json_integer(j, "thread", t->threads.at[call->thread].id);
    put_name(j, t, "thread_name", t->threads.at[call->thread].name);
    json_integer(j, "device", call_device(t, call)->id);

    json_integer(j, "result", call->result);
    json_integer(j, "object", (int64_t)call_object(t, call));
    json_integer(j, "bytes", (int64_t)call_bytes(t, call));
    json_text(j, "direction", directions[call->direction]);
    json_text(j, "memory", memories[call->memory]);

    json_bool(j, "captured", call->flags & CALL_CAPTURED);
    json_bool(j, "queue_full", call->flags & CALL_QUEUE_FULL);
    json_bool(j, "loaded", call->flags & CALL_LOADED);
    json_bool(j, "unseen", call->flags & CALL_UNSEEN);

    put_stream(j, t, call->stream);
    put_stack(j, t, call->stack);
    json_array(j, "ops");
    for (uint32_t i = 0; i < call_ops(t, index); i++)
        put_op(j, t, &t->ops.at[call->first_op + i]);
    json_array_end(j);
    json_object_end(j);
}

static void put_sample(json *j, const struct trace *t, const struct sample *sample)
{
    static const char *const states[] = {"unknown", "running", "preempted", "sleeping",
                                         "lock",    "gil",     "io",        "poll"};

    open_object_with_times(j, sample->start_ns, sample->end_ns);
    json_integer(j, "thread", t->threads.at[sample->thread].id);
    json_text(j, "state", states[sample->state]);
    json_bool(j, "in_gc", sample->flags & SAMPLE_IN_GC);
    put_stack(j, t, sample->stack);
    json_object_end(j);
}

static void put_events(json *j, const struct trace *t)
{
    json_array(j, "calls");
    for (uint32_t i = 0; i < t->calls.count; i++)
        put_call(j, t, i);
    json_array_end(j);

    json_array(j, "samples");
    for (uint32_t i = 0; i < t->samples.count; i++)
        put_sample(j, t, &t->samples.at[i]);
    json_array_end(j);

    json_array(j, "ranges");
    for (uint32_t i = 0; i < t->ranges.count; i++) {
        open_object_with_times(j, t->ranges.at[i].start_ns, t->ranges.at[i].end_ns);
        put_name(j, t, "name", t->ranges.at[i].name);
        json_object_end(j);
    }
    json_array_end(j);
}

static void put_devices(json *j, const struct trace *t)
{
    json_array(j, "devices");
    for (uint32_t i = 0; i < t->devices.count; i++) {
        const struct device *device = &t->devices.at[i];

        json_object(j, NULL);
        json_integer(j, "id", device->id);
        put_name(j, t, "name", device->name);
        json_integer(j, "sms", device->sms);
        json_integer(j, "threads_per_sm", device->threads_per_sm);
        json_object_end(j);
    }
    json_array_end(j);
}

static void put_process(json *j, const struct trace *t)
{
    put_name(j, t, "tool", t->tool);
    put_name(j, t, "command", t->command);
    json_integer(j, "pid", t->pid);
    json_integer(j, "rank", t->rank);
    json_bool(j, "waits_for_ranks", t->waits_for_ranks);
    json_bool(j, "exited", t->ending == ENDING_EXIT);

    json_bool(j, "shows_start", t->evidence & SHOWS_START);
    json_bool(j, "shows_results", t->evidence & SHOWS_RESULTS);
    json_bool(j, "shows_arguments", t->evidence & SHOWS_ARGUMENTS);
    json_bool(j, "shows_settings", t->evidence & SHOWS_SETTINGS);

    json_integer(j, "api_records", (int64_t)t->api_records);
    json_integer(j, "kernel_records", (int64_t)t->kernel_records);
    json_integer(j, "dropped_records", (int64_t)t->dropped_records);

    json_array(j, "settings");
    for (uint32_t i = 0; i < t->settings.count; i++)
        put_name(j, t, NULL, t->settings.at[i]);
    json_array_end(j);

    json_array(j, "notices");
    for (uint32_t i = 0; i < t->notices.count; i++)
        put_name(j, t, NULL, t->notices.at[i].text);
    json_array_end(j);

    put_name(j, t, "why_incomplete", t->why_incomplete);
    put_devices(j, t);
}

static bool print_trace(struct trace *t, void *closure, struct error *err __attribute__((unused)))
{
    const bool *is_brief = closure;
    complete_trace(t);

    json *j = json_open(stdout, false);
    open_object_with_times(j, t->start_ns, t->end_ns);
    put_process(j, t);
    if (!*is_brief)
        put_events(j, t);
    json_object_end(j);

    json_close(j);
    putchar('\n');
    trace_close(t);
    return true;
}

static void print_content(int fd)
{
    char block[BUFSIZ];

    for (;;) {
        ssize_t got = read(fd, block, sizeof block);
        if (got <= 0)
            return;
        fwrite(block, 1, (size_t)got, stdout);
    }
}

static bool print_file(const char *path, bool is_brief)
{
    struct error err;
    int own_fd;
    struct load_request request = {.sink = print_trace, .closure = &is_brief};
    if (!import_file(path, &request, &own_fd, &err)) {
        fprintf(stderr, "%s\n", err.text);
        return false;
    }

    if (own_fd >= 0)
        print_content(own_fd);
    return true;
}

int main(int argc, char **argv)
{
    const char *option = argc > 2 ? argv[1] : "";

    if (strcmp(option, "--format") == 0) {
        printf("%d\n", import_format(argv[2]));
        return 0;
    }

    bool is_brief = strcmp(option, "--brief") == 0;
    int status = 0;

    for (int i = is_brief ? 2 : 1; i < argc; i++)
        if (!print_file(argv[i], is_brief))
            status = 2;
    return status;
}
