whywait_unit_test(names ww_frames)
if(NOT TARGET dep::cuda_headers)
  return()
endif()

add_executable(future_python future_python.c)
target_link_libraries(future_python standin_cuda)
target_compile_options(future_python PRIVATE -g -O0)
set_target_properties(future_python PROPERTIES ENABLE_EXPORTS ON)
