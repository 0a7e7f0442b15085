if(NOT TARGET ww_remedy)
  return()
endif()

# The same library, but WHYWAIT_BREAK=RULE switches a safety rule off. It is never installed.
add_library(whywait-fix-breakable MODULE)
target_link_libraries(whywait-fix-breakable PRIVATE ww_remedy)
target_compile_definitions(whywait-fix-breakable PRIVATE WHYWAIT_FIX_BREAKABLE)
set_target_properties(whywait-fix-breakable PROPERTIES OUTPUT_NAME whywait-fix)

# With no run path, LD_LIBRARY_PATH chooses between the stand-in driver and a real one.
foreach(name checksums scenes)
  add_executable(remedy_${name} ${name}.c)
  target_link_libraries(remedy_${name} standin_cuda)
  target_compile_options(remedy_${name} PRIVATE -g -fno-optimize-sibling-calls)
  set_target_properties(remedy_${name} PROPERTIES OUTPUT_NAME ${name} SKIP_BUILD_RPATH ON
                        ENABLE_EXPORTS ON)
endforeach()

add_library(remedy_mpi MODULE mpi.c)
set_target_properties(remedy_mpi PROPERTIES OUTPUT_NAME mpi)

whywait_unit_test(remedy ww_remedy)
