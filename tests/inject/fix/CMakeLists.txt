if(NOT TARGET ww_fix)
  return()
endif()

# The same library, but WHYWAIT_BREAK=RULE switches a safety rule off. It is never installed.
whywait_fix_objects(breakable)
target_compile_definitions(breakable PRIVATE WHYWAIT_FIX_BREAKABLE)
add_library(whywait-fix-breakable MODULE)
target_link_libraries(whywait-fix-breakable PRIVATE breakable)
set_target_properties(whywait-fix-breakable PROPERTIES OUTPUT_NAME whywait-fix)

# With no run path, LD_LIBRARY_PATH chooses between the stand-in driver and a real one.
foreach(name advice reach checksums scenes servers)
  add_executable(fix_${name} ${name}.c)
  target_link_libraries(fix_${name} standin_cuda)
  target_compile_options(fix_${name} PRIVATE -g -fno-optimize-sibling-calls)
  set_target_properties(fix_${name} PROPERTIES OUTPUT_NAME ${name} SKIP_BUILD_RPATH ON
                        ENABLE_EXPORTS ON)
endforeach()
target_sources(fix_checksums PRIVATE queued_steps.c)
target_compile_options(fix_servers PRIVATE -fopenmp)
target_link_libraries(fix_servers -fopenmp rt)

foreach(name mpi nccl)
  add_library(fix_${name} MODULE empty_library.c)
  set_target_properties(fix_${name} PROPERTIES OUTPUT_NAME ${name})
endforeach()

add_library(fix_calling MODULE calling_library.c)
set_target_properties(fix_calling PROPERTIES OUTPUT_NAME calling)

whywait_unit_test(fix ww_fix)
whywait_unit_test(fix_thresholds ww_fix
                  -Wl,--wrap=unhooked_now_ns,--wrap=guest_sleep,--wrap=sched_getaffinity,--wrap=open)
whywait_unit_test(pacing ww_fix)
whywait_unit_test(audit ww_fix)
whywait_unit_test(dormancy ww_fix)
