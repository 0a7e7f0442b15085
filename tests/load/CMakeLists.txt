add_executable(dump_import dump_import.c)
target_link_libraries(dump_import ww_load ww_model)

add_executable(unpack unpack.c)
target_link_libraries(unpack dep::zstd)
