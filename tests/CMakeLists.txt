# The folders have the names of the rooms of src/. Each holds cmocka programs, pytest files that run
# build/whywait, and the programs that those need.

# Makes the current folder's test_<name>.c a test, linked with the given libraries.
function(whywait_unit_test name)
  add_executable(test_${name} test_${name}.c)
  target_link_libraries(test_${name} dep::cmocka ${ARGN})
  target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_definitions(test_${name} PRIVATE TESTS_DIR="${PROJECT_SOURCE_DIR}/tests")
  add_test(NAME ${name} COMMAND test_${name})
endfunction()

# With sanitizers, optimising the tests' own code takes longer than running it.
if(WHYWAIT_SANITIZE)
  add_compile_options(-O0)
endif()

whywait_add_folders(${CMAKE_CURRENT_SOURCE_DIR})
