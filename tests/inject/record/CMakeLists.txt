if(NOT TARGET dep::cuda_headers)
  return()
endif()

add_executable(guest guest.c)
target_link_libraries(guest standin_cuda)
# The tests look for lines and for a tail call, whatever the build's type.
target_compile_options(guest PRIVATE -O2 -g)

add_executable(lookalikes lookalikes.c)
target_link_libraries(lookalikes standin_cuda)
target_compile_options(lookalikes PRIVATE -O2 -g)

add_library(launch SHARED launch.c)
target_link_libraries(launch standin_cuda)

# The recorder, but for its entry points and the two files that harness.c stands in for.
get_target_property(sources whywait-record SOURCES)
list(FILTER sources EXCLUDE REGEX "/(start|snapshot|now|file)\\.c$")
whywait_unit_test(thresholds ww_inject dep::cuda_headers)
target_sources(test_thresholds PRIVATE harness.c ${sources})
