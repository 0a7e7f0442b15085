/* The containers, and text that comes from strangers. */
#include "unit.h"

#include <stdlib.h>

#include "base/names.h"
#include "base/text.h"

static void assert_made(char *made, const char *expected)
{
    assert_string_equal(made, expected);
    free(made);
}

TEST(map_keeps_every_key_as_it_grows)
{
    struct map map = {0};
    assert_int_equal(map_get(&map, 0), NONE);
    for (uint32_t i = 0; i < 5000; i++)
        map_set(&map, (uint64_t)i << 32, i);
    for (uint32_t i = 0; i < 5000; i++)
        assert_int_equal(map_get(&map, (uint64_t)i << 32), i);
    assert_int_equal(map_get(&map, 1), NONE);
    map_free(&map);
}

static int compare_keys(const void *left, const void *right)
{
    return compare64(*(const int64_t *)left >> 32, *(const int64_t *)right >> 32);
}

TEST(sorting_keeps_the_order_of_equals)
{
    int64_t items[300];
    for (size_t count = 0; count <= COUNT_OF(items); count++) {
        int64_t sum = 0;
        for (size_t i = 0; i < count; i++) /* nearly in order, or in none */
            sum += items[i] = (int64_t)key_pair(count % 2 * i + hash_word(count, i) % 20, i);
        sort(items, count, sizeof *items, compare_keys);
        for (size_t i = 0; i < count; i++) {
            assert_true(!i || items[i - 1] < items[i]);
            sum -= items[i];
        }
        assert_int_equal(sum, 0);
    }
}

TEST(equal_text_has_one_id)
{
    struct names names = {0};
    uint32_t id = names_add(&names, "cudaFree");
    assert_int_equal(names_add_n(&names, "cudaFreeHost", 8), id);
    assert_int_not_equal(names_add(&names, "cudaFreeHost"), id);
    assert_int_equal(names_add(&names, NULL), 0);
    assert_string_equal(names_text(&names, id), "cudaFree");
    names_free(&names);
}

TEST(quantities_have_units)
{
    assert_string_equal(duration(800).text, "0.8 µs");
    assert_string_equal(duration(201400000).text, "201 ms");
    assert_string_equal(duration(999900000).text, "1.00 s");
    assert_string_equal(size(4096).text, "4 KiB");
    assert_string_equal(grouped(1234567).text, "1,234,567");
}

TEST(foreign_text_cannot_steer_a_terminal)
{
    assert_made(as_printable("a\033[2Jb\xc2\x9b é\xff"), "a\uFFFD[2Jb\uFFFD é\uFFFD");
    assert_made(as_utf8("\n\xed\xa0\x80"), "\n\uFFFD\uFFFD\uFFFD");
    assert_made(as_utf8("cut \xe2\x82"), "cut \uFFFD\uFFFD");
}

TEST(a_shell_word_stays_one_word)
{
    assert_made(as_shell_word("./a.out"), "./a.out");
    assert_made(as_shell_word("it's $HOME"), "'it'\\''s $HOME'");
    assert_made(as_shell_word(""), "''");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(map_keeps_every_key_as_it_grows),
        cmocka_unit_test(sorting_keeps_the_order_of_equals),
        cmocka_unit_test(equal_text_has_one_id),
        cmocka_unit_test(quantities_have_units),
        cmocka_unit_test(foreign_text_cannot_steer_a_terminal),
        cmocka_unit_test(a_shell_word_stays_one_word),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
