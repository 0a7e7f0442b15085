/* The reader of machine profiles. */
#include "unit.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "model/profile.h"

static bool load_text(const char *text, struct profile *profile, struct error *err)
{
    char path[32];
    FILE *file = tmpfile();

    assert_non_null(file);
    fputs(text, file);
    fflush(file);

    snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(file));
    bool loaded = profile_load(profile, path, err);
    fclose(file);
    return loaded;
}

TEST(version_1_stays_readable)
{
    struct profile profile;
    struct error err;

    assert_true(profile_load(&profile, TESTS_DIR "/tools/probe/profile-v1.json", &err));
    assert_int_equal(profile.queue_depth, 16);
    assert_int_equal(profile.launch_ns, 7500);
    assert_int_equal(profile.concurrent_kernels, 32);
    assert_int_equal(profile.staging_bytes, 65536);
    assert_int_equal(profile.upload_bytes_per_ms, 12000000);
    assert_int_equal(profile.download_bytes_per_ms, default_profile.download_bytes_per_ms);
}

TEST(missing_fields_keep_their_defaults)
{
    struct profile profile;
    struct error err;

    assert_true(load_text("{\"whywait_profile\": 1}", &profile, &err));
    assert_memory_equal(&profile, &default_profile, sizeof profile);
}

TEST(bad_profiles_are_refused_with_the_reason)
{
    static const char *const cases[][2] = {
        {"", "empty or cut short"},
        {"{\"whywait_profile\": 1, \"queue_d", "empty or cut short"},
        {"queue_depth = 16", "bad JSON at byte"},
        {"[{\"whywait_profile\": 1}]", "no version"},
        {"{\"queue_depth\": \"deep\"}", "no version"},
        {"{\"whywait_profile\": 2}", "version 2"},
        {"{\"whywait_profile\": 1, \"queue_depth\": 0}", "\"queue_depth\" must be"},
        {"{\"whywait_profile\": 1, \"queue_depth\": [16]}", "\"queue_depth\" must be"},
        {"{\"whywait_profile\": 1, \"launch_ns\": 1.5}", "\"launch_ns\" must be"},
        {"{\"whywait_profile\": 1, \"launch_ns\": true}", "\"launch_ns\" must be"},
        {"{\"whywait_profile\": 1, \"staging_bytes\": 99999999999999999999}", "must be"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct profile profile;
        struct error err;

        assert_false(load_text(cases[i][0], &profile, &err));
        if (!strstr(err.text, cases[i][1]))
            fail_msg("%s gave: %s\n", cases[i][0], err.text);
    }
}

/* A profile with one field, and so many blanks after it. */
static bool accepts(const char *field, int64_t value, int blanks)
{
    struct profile profile;
    struct error err;
    char *text =
        xasprintf("{\"whywait_profile\": 1, \"%s\": %" PRId64 "}%*s", field, value, blanks, "");

    bool loaded = load_text(text, &profile, &err);
    free(text);
    return loaded;
}

TEST(each_field_has_a_range)
{
    static const struct {
        const char *field;
        int64_t min, max;
    } ranges[] = {
        {"queue_depth", 1, 1 << 20},
        {"staging_bytes", 0, INT64_C(1) << 40},
        {"launch_ns", 0, SECOND},
        {"upload_bytes_per_ms", 1, INT64_C(1) << 40},
        {"download_bytes_per_ms", 1, INT64_C(1) << 40},
        {"concurrent_kernels", 1, 1 << 16},
    };

    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        assert_false(accepts(ranges[i].field, ranges[i].min - 1, 0));
        assert_true(accepts(ranges[i].field, ranges[i].min, 0));
        assert_true(accepts(ranges[i].field, ranges[i].max, 0));
        assert_false(accepts(ranges[i].field, ranges[i].max + 1, 0));
    }
}

TEST(a_file_over_1_mib_is_no_profile)
{
    assert_true(accepts("queue_depth", 16, (1 << 20) - 100));
    assert_false(accepts("queue_depth", 16, 1 << 20));
}

TEST(unreadable_files_are_named)
{
    struct profile profile;
    struct error err;

    assert_false(profile_load(&profile, TESTS_DIR "/tools/probe/absent.json", &err));
    assert_non_null(strstr(err.text, "absent.json: No such file"));
    assert_false(profile_load(&profile, TESTS_DIR, &err));
    assert_non_null(strstr(err.text, "Is a directory"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_1_stays_readable),
        cmocka_unit_test(missing_fields_keep_their_defaults),
        cmocka_unit_test(bad_profiles_are_refused_with_the_reason),
        cmocka_unit_test(each_field_has_a_range),
        cmocka_unit_test(a_file_over_1_mib_is_no_profile),
        cmocka_unit_test(unreadable_files_are_named),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
