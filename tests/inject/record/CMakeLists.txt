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

whywait_unit_test(collecting ww_inject dep::cuda_headers)
target_sources(test_collecting PRIVATE harness.c ${sources})

# The recorder finds this test's functions for graphs as it would the driver's.
whywait_unit_test(graph_nodes ww_inject dep::cuda_headers)
target_sources(test_graph_nodes PRIVATE harness.c ${sources})
set_target_properties(test_graph_nodes PROPERTIES ENABLE_EXPORTS ON)

add_executable(resident resident.c)
target_link_libraries(resident standin_cuda)
target_compile_options(resident PRIVATE -O2 -g)

add_executable(devices devices.c)
target_link_libraries(devices standin_cuda)
