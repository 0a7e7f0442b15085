# The binary that the tests look into. Sanitizers would keep its calls from becoming jumps.
add_library(symbols_sample SHARED sample.c)
target_compile_options(symbols_sample PRIVATE -O2 -g -fno-sanitize=all -fvisibility=default)

whywait_unit_test(symbols ww_symbols symbols_sample ${CMAKE_DL_LIBS})
