/* Maps, sorting, interned names, quantities, and the escaping of untrusted text. */
#include "unit.h"

#include <stdlib.h>

#include "base/names.h"
#include "base/select.h"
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
        map_set(&map, key_pair(i, 0), i);

    for (uint32_t i = 0; i < 5000; i++)
        assert_int_equal(map_get(&map, key_pair(i, 0)), i);
    assert_int_equal(map_get(&map, 1), NONE);
    assert_int_equal(map_get_or(&map, 1, 7), 7);

    map_free(&map);
}

/* Seeds are often counters, ids or addresses, and words lie close together too. */
TEST(a_change_of_the_word_does_not_undo_one_of_the_seed)
{
    enum { SIDE = 64 };
    const int shifts[] = {0, 4, 32, 56};

    for (size_t s = 0; s < COUNT_OF(shifts); s++) {
        struct map seen = {0};

        for (uint32_t i = 0; i < SIDE * SIDE; i++) {
            uint64_t seed = i / SIDE, word = i % SIDE;
            uint64_t key = hash_word(seed << shifts[s], word << shifts[s]);

            assert_int_equal(map_get(&seen, key), NONE);
            map_set(&seen, key, i);
        }
        map_free(&seen);
    }
}

struct item {
    uint32_t key;
    uint32_t position; /* before sorting */
};

static int compare_keys(const void *left, const void *right)
{
    const struct item *a = left, *b = right;
    return compare64(a->key, b->key);
}

enum { MAX_ITEMS = 300 };

/* Keys are random below 20, plus `slope` times the position. */
static void check_sort(uint32_t count, uint32_t slope)
{
    struct item items[MAX_ITEMS];
    bool was_seen[MAX_ITEMS] = {false};

    for (uint32_t i = 0; i < count; i++)
        items[i] = (struct item){.key = slope * i + hash_word(count, i) % 20, .position = i};
    sort(items, count, sizeof *items, compare_keys);

    for (uint32_t i = 0; i < count; i++) {
        assert_false(was_seen[items[i].position]);
        was_seen[items[i].position] = true;
    }

    for (uint32_t i = 1; i < count; i++)
        assert_true(key_pair(items[i - 1].key, items[i - 1].position) <
                    key_pair(items[i].key, items[i].position));
}

TEST(sorting_keeps_the_order_of_equals)
{
    for (uint32_t count = 0; count <= MAX_ITEMS; count++) {
        check_sort(count, 0); /* in no order */
        check_sort(count, 1); /* nearly in order */
    }
}

TEST(selection_agrees_with_sorting)
{
    const int64_t values[] = {5000, INT64_MAX, -3, 5000, 0, INT64_MIN, 4999, 1 << 30};
    const int64_t sorted[] = {INT64_MIN, -3, 0, 4999, 5000, 5000, 1 << 30, INT64_MAX};

    for (size_t nth = 0; nth < COUNT_OF(values); nth++)
        assert_int_equal(nth_smallest(values, COUNT_OF(values), nth), sorted[nth]);
    assert_int_equal(nth_smallest(values, 1, 0), 5000);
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

TEST(a_duration_changes_its_form_where_rounding_adds_a_digit)
{
    assert_string_equal(duration(0).text, "0 ms");
    assert_string_equal(duration(9940).text, "9.9 µs");
    assert_string_equal(duration(9960).text, "10 µs");
    assert_string_equal(duration(999499).text, "999 µs");
    assert_string_equal(duration(999500).text, "1.0 ms");
    assert_string_equal(duration(-9940 * US).text, "-9.9 ms");
    assert_string_equal(duration(9990 * MS).text, "9.99 s");
    assert_string_equal(duration(10 * SECOND).text, "10.0 s");
}

TEST(a_size_has_a_decimal_only_below_ten)
{
    assert_string_equal(size(1023).text, "1023 B");
    assert_string_equal(size(1024).text, "1 KiB");
    assert_string_equal(size(9 * 1024 + 512).text, "9.5 KiB");
    assert_string_equal(size(10 * 1024 + 256).text, "10 KiB");
}

TEST(control_characters_and_bad_utf8_are_replaced)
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
        cmocka_unit_test(a_change_of_the_word_does_not_undo_one_of_the_seed),
        cmocka_unit_test(sorting_keeps_the_order_of_equals),
        cmocka_unit_test(selection_agrees_with_sorting),
        cmocka_unit_test(equal_text_has_one_id),
        cmocka_unit_test(quantities_have_units),
        cmocka_unit_test(a_duration_changes_its_form_where_rounding_adds_a_digit),
        cmocka_unit_test(a_size_has_a_decimal_only_below_ten),
        cmocka_unit_test(control_characters_and_bad_utf8_are_replaced),
        cmocka_unit_test(a_shell_word_stays_one_word),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
