add_executable(long_trace long_trace.c)
target_link_libraries(long_trace dep::zstd)
