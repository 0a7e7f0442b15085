# find_package(whywait) gives:
#   whywait::whywait   the program, for add_test()
#   whywait::regions   whywait.h, for C and C++
#   whywait::fortran   the module `whywait`, compiled by your compiler, if Fortran is enabled

get_filename_component(whywait_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

if(NOT TARGET whywait::whywait)
  add_executable(whywait::whywait IMPORTED)
  set_target_properties(whywait::whywait PROPERTIES IMPORTED_LOCATION "${whywait_PREFIX}/bin/whywait")
  add_library(whywait::regions INTERFACE IMPORTED)
  set_target_properties(whywait::regions PROPERTIES INTERFACE_LINK_LIBRARIES "${CMAKE_DL_LIBS}"
                        INTERFACE_INCLUDE_DIRECTORIES "${whywait_PREFIX}/include")
endif()

if(CMAKE_Fortran_COMPILER_LOADED AND NOT TARGET whywait::fortran)
  add_library(whywait_fortran STATIC EXCLUDE_FROM_ALL "${whywait_PREFIX}/include/whywait.f90")
  set_target_properties(whywait_fortran PROPERTIES POSITION_INDEPENDENT_CODE ON
                        Fortran_MODULE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/whywait")
  target_include_directories(whywait_fortran INTERFACE "${CMAKE_CURRENT_BINARY_DIR}/whywait")
  target_link_libraries(whywait_fortran PUBLIC ${CMAKE_DL_LIBS})
  add_library(whywait::fortran ALIAS whywait_fortran)
endif()
