if(NOT TARGET dep::cuda_headers)
  return()
endif()

add_executable(random_waits random_waits.c)
target_link_libraries(random_waits standin_cuda)
# Each wait must keep its own function, whatever the build's type.
target_compile_options(random_waits PRIVATE -O1 -g)
# With no run path, LD_LIBRARY_PATH chooses between the stand-in driver and a real one.
set_target_properties(random_waits PROPERTIES SKIP_BUILD_RPATH ON)

add_executable(contents contents.c)
target_link_libraries(contents standin_cuda)

# A line for each of the 16 waits of ten programs.
set(places "")
foreach(program RANGE 9)
  foreach(wait RANGE 15)
    string(APPEND places "WAIT(${program}, ${wait})\n")
  endforeach()
endforeach()
file(CONFIGURE OUTPUT wait_places.h CONTENT "${places}")
target_include_directories(random_waits PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
