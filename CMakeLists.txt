cmake_minimum_required(VERSION 3.18)
project(whywait VERSION 0.1.0 LANGUAGES C)

option(WHYWAIT_WERROR "Treat warnings as errors" OFF)
set(WHYWAIT_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
include(GNUInstallDirs)
option(BUILD_TESTING "Build the tests" OFF)
enable_testing()
include(cmake/Dependencies.cmake)

add_compile_definitions(_GNU_SOURCE WHYWAIT_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes
                    -Wvla -Wundef -Wwrite-strings -ffile-prefix-map=${PROJECT_SOURCE_DIR}/src/=src/)
if(WHYWAIT_WERROR)
  add_compile_options(-Werror)
endif()
if(WHYWAIT_SANITIZE)
  add_compile_options(-fsanitize=${WHYWAIT_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${WHYWAIT_SANITIZE})
endif()
if(SKBUILD)
  # A function that an old glibc lacks would get no version, and auditwheel would not see it.
  add_compile_options(-Werror=implicit-function-declaration)
  add_link_options(LINKER:--no-undefined)
endif()
include_directories(src)

# Each room of src/ is one static library, ww_<name>, made of all the C files in and below it.
function(whywait_part name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
  add_library(ww_${name} STATIC ${sources})
  target_link_libraries(ww_${name} PUBLIC ${ARGN})

  # In position-independent code, gcc would otherwise inline no function that is not static.
  target_compile_options(ww_${name} PRIVATE -fno-semantic-interposition)
endfunction()

# Adds every folder below the given one that has a CMakeLists.txt, down to two levels.
function(whywait_add_folders root)
  file(GLOB lists CONFIGURE_DEPENDS ${root}/*/CMakeLists.txt ${root}/*/*/CMakeLists.txt)
  list(FILTER lists EXCLUDE REGEX "/tests/packages/") # a user's project, built against a package
  foreach(list ${lists})
    get_filename_component(folder ${list} DIRECTORY)
    add_subdirectory(${folder})
  endforeach()
endfunction()

whywait_add_folders(src)

include(cmake/Packages.cmake)

if(BUILD_TESTING)
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
