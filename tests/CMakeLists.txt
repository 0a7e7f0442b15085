# unit/ holds cmocka programs; the other folders hold pytest files that run build/whywait, and the
# programs that those need.

# Makes tests/unit/test_<name>.c a test, linked with the given libraries.
function(whywait_unit_test name)
  add_executable(test_${name} ${PROJECT_SOURCE_DIR}/tests/unit/test_${name}.c)
  target_link_libraries(test_${name} dep::cmocka ${ARGN})
  target_compile_definitions(test_${name} PRIVATE TESTS_DIR="${PROJECT_SOURCE_DIR}/tests")
  add_test(NAME ${name} COMMAND test_${name})
endfunction()

file(GLOB groups CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(group ${groups})
  get_filename_component(folder ${group} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
