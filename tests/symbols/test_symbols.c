/* Addresses to functions and lines and back, in the library that sample.c makes. */
#include "unit.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "sample.h"
#include "symbols/binary.h"
#include "symbols/source.h"
#include "symbols/tail_calls.h"

static struct binary *sample;
static Dl_info sample_mapping;

static int open_sample(void **state __attribute__((unused)))
{
    struct error err;

    call_inlined();
    if (!dladdr(leaf_return_address, &sample_mapping))
        return -1;

    sample = binary_open(sample_mapping.dli_fname, "", &err);
    return sample ? 0 : -1;
}

static int close_sample(void **state __attribute__((unused)))
{
    binary_close(sample);
    return 0;
}

/* Where leaf() last returned to, as an address of the ELF file. */
static uint64_t last_return_address(void)
{
    return (uintptr_t)leaf_return_address - (uintptr_t)sample_mapping.dli_fbase;
}

static void assert_made(char *made, const char *expected)
{
    assert_string_equal(made, expected);
    free(made);
}

struct frames {
    char *functions; /* each followed by a blank */
    uint32_t outermost_line;
};

static void add_frame(const struct source_frame *frame, void *closure)
{
    struct frames *frames = closure;

    assert_string_equal(base_name(frame->file), "sample.c");
    append(&frames->functions, "%s ", frame->function);
    frames->outermost_line = frame->line;
}

TEST(an_inlined_call_has_a_frame_for_each_function)
{
    int line = call_inlined();
    struct frames frames = {0};

    binary_look_up(sample, last_return_address() - 1, add_frame, &frames);
    assert_made(frames.functions, "inlined call_inlined ");
    assert_int_equal(frames.outermost_line, line);
    assert_string_equal(binary_symbol_at(sample, last_return_address() - 1), "call_inlined");
}

static void note_if_around_call(uint64_t from, uint64_t to, void *closure)
{
    bool *was_found = closure;
    uint64_t call = last_return_address() - 1;

    if (from <= call && call < to)
        *was_found = true;
}

static bool search_finds_call(const char *name, unsigned line)
{
    bool was_found = false;

    binary_search(sample, name, line, note_if_around_call, &was_found);
    return was_found;
}

TEST(a_search_finds_the_code_of_functions_and_lines)
{
    unsigned line = call_inlined();

    assert_true(search_finds_call("call_inlined", 0));
    assert_true(search_finds_call("inlined", 0));
    assert_false(search_finds_call("leaf", 0));

    assert_true(search_finds_call("symbols/sample.c", line));
    assert_false(search_finds_call("sample.c", line + 1));
    assert_false(search_finds_call("ample.c", line));
}

TEST(a_changed_or_missing_binary_is_refused)
{
    struct error err;

    assert_null(binary_open(sample_mapping.dli_fname, "0123", &err));
    assert_true(ends_with(err.text, "has changed since the run"));

    assert_null(binary_open(TESTS_DIR "/symbols/absent.so", "", &err));
    assert_true(ends_with(err.text, "is not on this machine"));
}

/* Allocated: the functions that the last call of leaf() went through, each followed by a blank. */
static char *functions_left_out(void)
{
    struct tail_calls found = find_tail_calls(sample, last_return_address(), "leaf");
    struct frames frames = {.functions = xstrdup("")};

    for (uint32_t i = 0; i < found.count; i++)
        binary_look_up(sample, found.return_addresses[i] - 1, add_frame, &frames);
    return frames.functions;
}

TEST(up_to_three_tail_calls_are_found)
{
    call_inlined();
    assert_made(functions_left_out(), "");

    call_through_3_jumps();
    assert_made(functions_left_out(), "jump_1 jump_2 jump_3 ");

    call_through_4_jumps();
    assert_made(functions_left_out(), "");
}

TEST(tail_calls_are_not_guessed_if_two_paths_fit)
{
    call_through_either(1);
    assert_made(functions_left_out(), "");
}

static void add_line_length(uint32_t line, const char *text, void *closure)
{
    append(closure, "%u:%zu ", line, strlen(text));
}

TEST(source_lines_come_once_and_are_cut_at_400_bytes)
{
    char path[] = "source-XXXXXX";
    FILE *file = fdopen(mkstemp(path), "w");
    assert_non_null(file);
    fprintf(file, "one\r\nskipped\n%400s\n%401s\nlast", "", "");
    fclose(file);

    static const uint32_t lines[] = {1, 1, 3, 4, 5, 6};
    char *lengths = NULL;
    source_read_lines(path, lines, COUNT_OF(lines), add_line_length, &lengths);
    unlink(path);

    assert_made(lengths, "1:3 3:400 4:400 5:4 ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_inlined_call_has_a_frame_for_each_function),
        cmocka_unit_test(a_search_finds_the_code_of_functions_and_lines),
        cmocka_unit_test(a_changed_or_missing_binary_is_refused),
        cmocka_unit_test(up_to_three_tail_calls_are_found),
        cmocka_unit_test(tail_calls_are_not_guessed_if_two_paths_fit),
        cmocka_unit_test(source_lines_come_once_and_are_cut_at_400_bytes),
    };
    return cmocka_run_group_tests(tests, open_sample, close_sample);
}
