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

# harness.c stands in for the recorder's clock and its file.
add_library(record_harness OBJECT harness.c)
target_link_libraries(record_harness dep::cmocka dep::cuda_headers)
target_include_directories(record_harness PRIVATE ${PROJECT_SOURCE_DIR}/tests)
foreach(name thresholds collecting contents counting error_reads graph_nodes memos mpi_polls)
  whywait_unit_test(${name} ww_record record_harness)
endforeach()

target_link_options(test_thresholds PRIVATE
  LINKER:--wrap=python_clocks_cover,--wrap=python_clocks_is_in_one,--wrap=unwind_cache_note_miss)
target_link_options(test_counting PRIVATE LINKER:--wrap=stack_of_call,--wrap=python_is_present)
target_link_options(test_collecting PRIVATE LINKER:--wrap=python_is_present)
target_link_options(test_mpi_polls PRIVATE LINKER:--wrap=real_clock_gettime,--wrap=getrusage)

# The recorder finds this test's functions for graphs as it would the driver's.
set_target_properties(test_graph_nodes PROPERTIES ENABLE_EXPORTS ON)

add_executable(resident resident.c)
target_link_libraries(resident standin_cuda)
target_compile_options(resident PRIVATE -O2 -g)

add_executable(descriptors descriptors.c)
target_link_libraries(descriptors standin_cuda)

add_executable(devices devices.c)
target_link_libraries(devices standin_cuda)

add_executable(loops loops.c)
target_link_libraries(loops standin_cuda ${CMAKE_DL_LIBS})
# Unoptimised, so that every step has the same stack.
target_compile_options(loops PRIVATE -O0 -g)

add_executable(switching switching.c)
target_link_libraries(switching standin_cuda ${CMAKE_DL_LIBS})

add_executable(forking forking.c)
target_link_libraries(forking standin_cuda ${CMAKE_DL_LIBS})
set_target_properties(forking PROPERTIES ENABLE_EXPORTS ON)

add_executable(loader loader.c)
target_link_libraries(loader standin_cuda ${CMAKE_DL_LIBS})
# Unoptimised, so that each way to a launch has a stack of its own.
target_compile_options(loader PRIVATE -O0)
set_target_properties(loader PROPERTIES ENABLE_EXPORTS ON)
