# Each fuzz_<name>.c is a libFuzzer target; run.py drives them. Without the option they are only
# compiled, so that they keep up with the code.
option(WHYWAIT_FUZZ "Build the fuzzers; needs clang and WHYWAIT_SANITIZE=address,undefined" OFF)

file(GLOB harnesses CONFIGURE_DEPENDS fuzz_*.c)
if(NOT WHYWAIT_FUZZ)
  add_library(fuzz_harnesses OBJECT ${harnesses} harness.c)
  target_link_libraries(fuzz_harnesses dep::zstd)
  return()
endif()

foreach(part ww_report ww_query ww_job ww_diagnose ww_model ww_frames ww_load ww_trace ww_api ww_base)
  target_compile_options(${part} PRIVATE -fsanitize=fuzzer-no-link)
endforeach()

# libFuzzer puts the operands of recent comparisons into its inputs. Only the readers compare an
# input's bytes. The comparisons of the analysis and the writers would crowd theirs out, and be slow.
foreach(part ww_report ww_query ww_job ww_diagnose ww_model ww_frames)
  target_compile_options(${part} PRIVATE -fno-sanitize-coverage=trace-cmp)
endforeach()
set(base ${PROJECT_SOURCE_DIR}/src/base)
set_property(SOURCE ${base}/escape.c ${base}/json.c ${base}/quantity.c TARGET_DIRECTORY ww_base
             PROPERTY COMPILE_OPTIONS -fno-sanitize-coverage=trace-cmp)

# These are small, and every input spends much of its time in them.
foreach(part ww_frames ww_trace ww_api ww_base)
  target_compile_options(${part} PRIVATE -O1)
endforeach()

add_custom_target(fuzzers DEPENDS unpack)
foreach(harness ${harnesses})
  get_filename_component(name ${harness} NAME_WE)
  add_executable(${name} ${harness} harness.c)
  target_link_libraries(${name} ww_report dep::zstd -fsanitize=fuzzer)
  add_dependencies(fuzzers ${name})
endforeach()

# The injected libraries have hooks on exit, so only the reader's own files are taken.
foreach(name image cubin lz4 printers)
  target_sources(fuzz_image PRIVATE ${PROJECT_SOURCE_DIR}/src/inject/common/${name}.c)
endforeach()
target_compile_options(fuzz_image PRIVATE -fsanitize=fuzzer-no-link)
