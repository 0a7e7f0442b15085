/* What the reader of .wwt files makes of given records. */
#include "unit.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "../../symbols/sample.h"
#include "base/text.h"
#include "load/wwt/convert.h"
#include "load/wwt/records.h"
#include "load/wwt/symbolize.h"

enum { THREAD = 100, STREAM_HANDLE = 0x1000, STREAM_NUMBER = 7, STACK_ID = 9 };
enum name_id { QUERY = 1, LAUNCH, OUTER, INNER };

static void take(struct recording *r, enum record_kind kind, unsigned flags, const void *body,
                 size_t bytes)
{
    struct record_head head = {.kind = kind, .flags = flags, .bytes = bytes};
    recording_take(r, THREAD, head, body);
}

static void take_time(struct recording *r, enum record_kind kind, int64_t at_ns)
{
    struct time_record time = {.at_ns = at_ns};
    take(r, kind, 0, &time, sizeof time);
}

static struct recording *new_recording(void)
{
    static const struct {
        struct id_record head;
        char text[28];
    } names[] = {
        {{QUERY}, "cuStreamQuery"},
        {{LAUNCH}, "cuLaunchKernel"},
        {{OUTER}, "outer"},
        {{INNER}, "inner"},
    };
    struct recording *r = recording_new("test.wwt");

    struct process_record process = {.start_ns = 0, .pid = 1, .rank = -1};
    take(r, RECORD_PROCESS, 0, &process, sizeof process);

    for (size_t i = 0; i < COUNT_OF(names); i++)
        take(r, RECORD_NAME, 0, &names[i], sizeof names[i]);
    return r;
}

static struct trace *finish(struct recording *r)
{
    struct trace *t = recording_to_trace(r);

    recording_close(r);
    return t;
}

static enum ending ending_if_alive_after_exit(int64_t ns)
{
    struct recording *r = new_recording();
    take_time(r, RECORD_EXIT, SECOND);
    take_time(r, RECORD_ALIVE, SECOND + ns);

    struct trace *t = finish(r);
    enum ending ending = t->ending;
    trace_close(t);
    return ending;
}

TEST(an_exit_that_the_recorder_outlived_by_6_seconds_was_none)
{
    assert_int_equal(ending_if_alive_after_exit(5900 * MS), ENDING_EXIT);
    assert_int_equal(ending_if_alive_after_exit(6100 * MS), ENDING_SIGNAL);
}

/* A polling loop's last recorded query ends `silence_ns` before the recording does. */
static bool loop_is_unfinished_after(int64_t silence_ns)
{
    const int64_t end_ns = 2 * SECOND;
    struct call_record query = {
        .start_ns = end_ns - silence_ns - US,
        .end_ns = end_ns - silence_ns,
        .stream = STREAM_HANDLE,
        .name = QUERY,
        .result = RESULT_NOT_READY,
    };
    struct open_call_record loop = {
        .call = {.start_ns = SECOND, .end_ns = end_ns, .stream = STREAM_HANDLE, .name = QUERY},
        .thread = THREAD,
    };

    struct recording *r = new_recording();
    take(r, RECORD_CALL, 0, &query, sizeof query);
    take(r, RECORD_OPEN_CALL, 0, &loop, sizeof loop);
    take_time(r, RECORD_ALIVE, end_ns);

    struct trace *t = finish(r);
    bool is_unfinished = t->calls.at[0].flags & CALL_UNFINISHED;
    trace_close(t);
    return is_unfinished;
}

TEST(a_polling_loop_is_over_after_half_a_second_without_queries)
{
    assert_true(loop_is_unfinished_after(490 * MS));
    assert_false(loop_is_unfinished_after(510 * MS));
}

/* Of a stream's launches, which count from 1, only the last has its kernel in the file. */
static uint32_t stream_number_after(uint32_t launches)
{
    struct recording *r = new_recording();

    for (uint32_t i = 1; i <= launches; i++) {
        struct call_record launch = {
            .start_ns = i * MS,
            .end_ns = i * MS + US,
            .stream = STREAM_HANDLE,
            .correlation = i,
            .name = LAUNCH,
        };
        take(r, RECORD_CALL, 0, &launch, sizeof launch);
    }

    struct op_record kernel = {
        .start_ns = launches * MS + 5 * US,
        .end_ns = launches * MS + 9 * US,
        .correlation = launches,
        .stream = STREAM_NUMBER,
    };
    take(r, RECORD_KERNEL, 0, &kernel, sizeof kernel);

    struct trace *t = finish(r);
    uint32_t number = t->streams.at[t->calls.at[0].stream].id;
    trace_close(t);
    return number;
}

TEST(a_stream_gets_its_number_from_a_sample_of_its_calls)
{
    assert_int_equal(stream_number_after(64), STREAM_NUMBER);
    assert_int_equal(stream_number_after(65), NONE);

    assert_int_equal(stream_number_after(2048), NONE);
    assert_int_equal(stream_number_after(4096), STREAM_NUMBER);
}

static void take_edge(struct recording *r, int64_t at_ns, unsigned flags, enum name_id name)
{
    struct range_record edge = {.at_ns = at_ns, .name = name};
    take(r, RECORD_RANGE, flags, &edge, sizeof edge);
}

TEST(ranges_nest_and_an_open_one_lasts_to_the_end)
{
    struct recording *r = new_recording();
    take_edge(r, 1 * MS, RANGE_OPENS, OUTER);
    take_edge(r, 2 * MS, RANGE_OPENS, INNER);
    take_edge(r, 2 * MS, 0, 0);
    take_time(r, RECORD_EXIT, 9 * MS);

    struct trace *t = finish(r);
    assert_int_equal(t->ranges.count, 2);
    assert_string_equal(trace_text(t, t->ranges.at[0].name), "outer");
    assert_int_equal(t->ranges.at[0].end_ns, 9 * MS);
    assert_int_equal(t->ranges.at[1].end_ns, 2 * MS);
    trace_close(t);
}

TEST(a_short_body_ends_in_zeros_and_an_unknown_kind_is_skipped)
{
    struct call_record call = {.start_ns = MS, .end_ns = 2 * MS, .name = QUERY, .result = 1};
    struct recording *r = new_recording();
    take(r, RECORD_CALL, 0, &call, offsetof(struct call_record, result));
    take(r, RECORD_KIND_COUNT, 0, &call, sizeof call);

    struct trace *t = finish(r);
    assert_int_equal(t->calls.count, 1);
    assert_int_equal(t->calls.at[0].end_ns, 2 * MS);
    assert_int_equal(t->calls.at[0].result, 0);
    trace_close(t);
}

/* Records the sample library, and the stack that leaf() last had: its own frame and its caller's.
 */
static void take_stack_of_leaf(struct recording *r)
{
    Dl_info sample;
    assert_true(dladdr(leaf_return_address, &sample));

    struct {
        struct module_record head;
        char path[RECORD_MAX_BYTES / 2];
    } module = {.head = {.bias = (uintptr_t)sample.dli_fbase, .end = UINT64_MAX}};
    snprintf(module.path, sizeof module.path, "%s", sample.dli_fname);
    take(r, RECORD_MODULE, 0, &module, sizeof module);

    struct {
        struct stack_record head;
        uint64_t addresses[2];
    } stack = {
        .head = {.id = STACK_ID, .addresses = 2},
        .addresses = {(uintptr_t)dlsym(RTLD_DEFAULT, "leaf") + 1, (uintptr_t)leaf_return_address},
    };
    take(r, RECORD_STACK, 0, &stack, sizeof stack);
}

TEST(a_stack_gets_its_symbols_source_lines_and_tail_calls)
{
    struct call_record call = {.start_ns = MS, .end_ns = 2 * MS, .name = QUERY, .stack = STACK_ID};
    struct recording *r = new_recording();

    call_through_3_jumps();
    take_stack_of_leaf(r);
    take(r, RECORD_CALL, 0, &call, sizeof call);
    recording_symbolize(r);

    struct trace *t = finish(r);
    struct frame frame = {.outer = t->calls.at[0].stack};
    char *functions = NULL;
    while (frame.outer) {
        frame = t->frames.at[frame.outer];
        append(&functions, "%s ", trace_text(t, frame.function));
    }

    assert_string_equal(functions, "leaf jump_1 jump_2 jump_3 call_through_3_jumps ");
    assert_string_equal(trace_source(t, frame.file, frame.line), "    jump_3();");
    free(functions);
    trace_close(t);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_exit_that_the_recorder_outlived_by_6_seconds_was_none),
        cmocka_unit_test(a_polling_loop_is_over_after_half_a_second_without_queries),
        cmocka_unit_test(a_stream_gets_its_number_from_a_sample_of_its_calls),
        cmocka_unit_test(ranges_nest_and_an_open_one_lasts_to_the_end),
        cmocka_unit_test(a_short_body_ends_in_zeros_and_an_unknown_kind_is_skipped),
        cmocka_unit_test(a_stack_gets_its_symbols_source_lines_and_tail_calls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
