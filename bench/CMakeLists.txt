add_executable(long_trace long_trace.c)
target_link_libraries(long_trace dep::zstd)

add_executable(time_symbols symbols.c)
target_link_libraries(time_symbols ww_symbols)

add_executable(sampling sampling.c)
target_link_libraries(sampling ${CMAKE_DL_LIBS})
