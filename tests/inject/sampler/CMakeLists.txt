add_executable(dump_samples dump_samples.c)
target_link_libraries(dump_samples ww_load)
if(NOT TARGET dep::cuda_headers)
  return()
endif()

# The tests look for lines, whatever the build's type. A blocked thread's frame pointer is unknown,
# so code that keeps one is the harder case.
add_executable(doings doings.c)
target_compile_options(doings PRIVATE -O2 -g -fomit-frame-pointer)
add_executable(doings_unoptimised doings.c)
target_compile_options(doings_unoptimised PRIVATE -O0 -g)
add_executable(doings_with_pointers doings.c)
target_compile_options(doings_with_pointers PRIVATE -O2 -g -fno-omit-frame-pointer)
add_executable(touchy touchy.c)
target_compile_options(touchy PRIVATE -O2 -g)

foreach(program doings doings_unoptimised doings_with_pointers touchy)
  target_link_libraries(${program} standin_cuda)
endforeach()

add_library(clock_in_handler SHARED clock_in_handler.c)
target_link_libraries(clock_in_handler standin_cuda)
