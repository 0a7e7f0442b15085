/* cmocka, with the headers that it expects before it. */
#ifndef WHYWAIT_TESTS_UNIT_H
#define WHYWAIT_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#undef fail /* the name is base/error.h's; tests use fail_msg() */
#undef fail_msg
#define fail_msg(...) (print_error(__VA_ARGS__), _fail(__FILE__, __LINE__))

#define TEST(name) static void name(void **state __attribute__((unused)))

#endif
