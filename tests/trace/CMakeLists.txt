add_executable(unpack unpack.c)
target_link_libraries(unpack dep::zstd)
