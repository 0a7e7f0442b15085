/* The driver's binding: its rows agree with cuda.h, and it copes with missing functions. */
#include <cuda.h>
#include <string.h>

#include "inject/common/driver.h"
#include "unit.h"

#define SAME_AS_IN_CUDA_H(name, parameters)                                                      \
    _Static_assert(__builtin_types_compatible_p(__typeof__(*driver.name), __typeof__(cu##name)), \
                   #name);

DRIVER_BASIC_CALLS(SAME_AS_IN_CUDA_H)
DRIVER_OPTIONAL_CALLS(SAME_AS_IN_CUDA_H)
#if CUDA_VERSION >= 12050
DRIVER_12_5_CALLS(SAME_AS_IN_CUDA_H)
#endif

static unsigned succeed(void)
{
    return CUDA_SUCCESS;
}

/* The "library" is the name of the one function that it lacks. */
static void *find_all_but_one(void *library, const char *symbol)
{
    if (strcmp(library, symbol) == 0)
        return NULL;
    return (void *)succeed;
}

TEST(a_missing_basic_call_is_named_and_answers_not_supported)
{
    char lacking[] = "cuCtxSynchronize";

    assert_string_equal(driver_bind(lacking, find_all_but_one), lacking);
    assert_true(driver_is_bound());
    assert_int_equal(driver.CtxSynchronize(), CUDA_ERROR_NOT_SUPPORTED);
}

TEST(a_missing_optional_call_is_no_failure)
{
    char lacking[] = "cuMemAllocAsync";

    assert_null(driver_bind(lacking, find_all_but_one));
    assert_false(DRIVER_HAS(MemAllocAsync));
    assert_true(DRIVER_HAS(MemFreeAsync));
}

TEST(without_a_driver_nothing_is_looked_up)
{
    assert_null(driver_library());
    assert_string_equal(driver_bind(NULL, NULL), "cuInit");
    assert_int_equal(driver.CtxSynchronize(), CUDA_ERROR_NOT_SUPPORTED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_missing_basic_call_is_named_and_answers_not_supported),
        cmocka_unit_test(a_missing_optional_call_is_no_failure),
        cmocka_unit_test(without_a_driver_nothing_is_looked_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
