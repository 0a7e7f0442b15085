# A user's project, which takes the header and the module from an installed whywait.
cmake_minimum_required(VERSION 3.18)
project(user C Fortran)
find_package(whywait 0.1 REQUIRED)
enable_testing()

file(WRITE ${PROJECT_BINARY_DIR}/a.c
     "#include <whywait.h>\nint main(void) { whywait_no_wait_begin(); whywait_end(); }\n")
file(WRITE ${PROJECT_BINARY_DIR}/b.f90
     "use whywait\ncall whywait_no_wait_begin()\ncall whywait_end()\nend\n")
add_executable(in_c ${PROJECT_BINARY_DIR}/a.c)
add_executable(in_fortran ${PROJECT_BINARY_DIR}/b.f90)
target_link_libraries(in_c whywait::regions)
target_link_libraries(in_fortran whywait::fortran)
foreach(program in_c in_fortran)
  add_test(NAME ${program} COMMAND whywait::whywait --fail-on error --allow-incomplete
           $<TARGET_FILE:${program}>)
endforeach()
