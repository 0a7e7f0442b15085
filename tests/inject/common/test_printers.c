/* The rule for "does this kernel print", on made-up symbols and call graphs. */
#include "base/macros.h"
#include "inject/common/printers.h"
#include "unit.h"

enum { DIRECT_CALLS = -1, INDIRECT_CALLS = -2 };

/* The driver supplies CALLEE. Each of the next four calls the one before, and QUIET calls none. */
enum {
    CALLEE = 1,
    ONE_CALL_AWAY,
    TWO_CALLS_AWAY,
    THREE_CALLS_AWAY,
    FOUR_CALLS_AWAY,
    QUIET,
    SYMBOLS
};

static const int32_t calls[][2] = {
    {0, DIRECT_CALLS},
    {FOUR_CALLS_AWAY, THREE_CALLS_AWAY},
    {THREE_CALLS_AWAY, TWO_CALLS_AWAY},
    {TWO_CALLS_AWAY, ONE_CALL_AWAY},
    {ONE_CALL_AWAY, CALLEE},
    {0, INDIRECT_CALLS},
    {QUIET, QUIET},
};

/* How many rows of `calls` the cubin has. */
enum graph { NO_GRAPH = 0, DIRECT_ONLY = COUNT_OF(calls) - 1, WITH_INDIRECT = COUNT_OF(calls) };

static bool prints(size_t symbol, const char *callee, enum graph graph,
                   enum print_certainty certainty)
{
    char names[64] = "";
    memcpy(names + 1, callee, strlen(callee) + 1);

    Elf64_Sym symbols[SYMBOLS] = {0};
    for (size_t i = CALLEE; i < SYMBOLS; i++)
        symbols[i] = (Elf64_Sym){.st_info = STT_FUNC, .st_shndx = 1};
    symbols[CALLEE].st_name = 1;
    symbols[CALLEE].st_shndx = SHN_UNDEF;

    struct cubin cubin = {
        .symbols = {(const void *)symbols, sizeof symbols},
        .symbol_names = {(const void *)names, sizeof names},
        .call_graph = {(const void *)calls, graph * sizeof *calls},
        .symbol_count = SYMBOLS,
    };
    struct printers printers;
    assert_true(printers_find(&printers, &cubin, certainty));

    bool is_included = printers_include(&printers, symbol);
    printers_free(&printers);
    return is_included;
}

TEST(printing_is_likely_up_to_three_calls_from_printf_and_possible_beyond)
{
    assert_true(prints(THREE_CALLS_AWAY, "vprintf", DIRECT_ONLY, PRINTS_LIKELY));
    assert_false(prints(FOUR_CALLS_AWAY, "vprintf", DIRECT_ONLY, PRINTS_LIKELY));
    assert_true(prints(FOUR_CALLS_AWAY, "vprintf", DIRECT_ONLY, PRINTS_POSSIBLY));
    assert_false(prints(QUIET, "vprintf", DIRECT_ONLY, PRINTS_POSSIBLY));
}

TEST(an_unknown_function_of_the_driver_possibly_prints)
{
    assert_true(prints(ONE_CALL_AWAY, "unknown", DIRECT_ONLY, PRINTS_POSSIBLY));
    assert_false(prints(ONE_CALL_AWAY, "unknown", DIRECT_ONLY, PRINTS_LIKELY));
    assert_false(prints(ONE_CALL_AWAY, "malloc", DIRECT_ONLY, PRINTS_POSSIBLY));
    assert_false(prints(ONE_CALL_AWAY, "__assertfail", NO_GRAPH, PRINTS_POSSIBLY));
}

TEST(indirect_calls_and_device_launches_make_printing_possible_anywhere)
{
    assert_true(prints(QUIET, "vprintf", WITH_INDIRECT, PRINTS_POSSIBLY));
    assert_false(prints(QUIET, "vprintf", WITH_INDIRECT, PRINTS_LIKELY));
    assert_true(prints(QUIET, "cudaLaunchDeviceV2", DIRECT_ONLY, PRINTS_POSSIBLY));
}

TEST(without_a_call_graph_any_function_prints)
{
    assert_true(prints(QUIET, "vprintf", NO_GRAPH, PRINTS_POSSIBLY));
    assert_true(prints(QUIET, "vprintf", NO_GRAPH, PRINTS_LIKELY));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(printing_is_likely_up_to_three_calls_from_printf_and_possible_beyond),
        cmocka_unit_test(an_unknown_function_of_the_driver_possibly_prints),
        cmocka_unit_test(indirect_calls_and_device_launches_make_printing_possible_anywhere),
        cmocka_unit_test(without_a_call_graph_any_function_prints),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
