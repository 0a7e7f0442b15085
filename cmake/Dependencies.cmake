# Finds what whywait builds on. scripts/deps installs all of it on Debian and Ubuntu.

set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)

# conda's compiler builds against a glibc of its own, which the system's libraries and headers do
# not fit. It lies in its environment's bin/.
get_filename_component(compiler_prefix "${CMAKE_C_COMPILER}/../.." ABSOLUTE)
if(EXISTS "${compiler_prefix}/conda-meta")
  list(PREPEND CMAKE_PREFIX_PATH "${compiler_prefix}")
  list(APPEND CMAKE_LIBRARY_PATH ${CMAKE_C_IMPLICIT_LINK_DIRECTORIES})
  set(CMAKE_FIND_USE_CMAKE_SYSTEM_PATH OFF)
  set(CMAKE_FIND_USE_SYSTEM_ENVIRONMENT_PATH OFF)
endif()

function(whywait_miss name package)
  message(FATAL_ERROR "${name} is missing. On Debian and Ubuntu, run scripts/deps or install "
                      "${package}; docs/install.md has the lines for conda, which need no root.")
endfunction()

# Makes the target dep::<name>. `header` is empty if none is needed.
function(whywait_need name header library package)
  find_library(${name}_LIBRARY ${library})
  if(NOT ${name}_LIBRARY)
    whywait_miss(${name} ${package})
  endif()
  add_library(dep::${name} UNKNOWN IMPORTED)
  set_target_properties(dep::${name} PROPERTIES IMPORTED_LOCATION ${${name}_LIBRARY})

  if(header)
    find_path(${name}_INCLUDE ${header})
    if(NOT ${name}_INCLUDE)
      whywait_miss(${header} ${package})
    endif()
    target_include_directories(dep::${name} INTERFACE ${${name}_INCLUDE})
  endif()
endfunction()

whywait_need(dw elfutils/libdwfl.h dw libdw-dev)
whywait_need(elf libelf.h elf libelf-dev)
whywait_need(iberty "" iberty libiberty-dev)
whywait_need(isal isa-l/igzip_lib.h isal libisal-dev)
whywait_need(sqlite sqlite3.h sqlite3 libsqlite3-dev)
whywait_need(yajl yajl/yajl_gen.h yajl libyajl-dev)
whywait_need(zlib zlib.h z zlib1g-dev)
# Static, so that the recorder brings no libzstd into a program that has its own.
whywait_need(zstd zstd.h libzstd.a libzstd-dev)
if(BUILD_TESTING)
  whywait_need(cmocka cmocka.h cmocka libcmocka-dev)
endif()

# The recorder loads it at run time. The tarball and the wheel carry a copy.
find_library(UNWIND_LIBRARY libunwind.so.8)

unset(CMAKE_FIND_USE_CMAKE_SYSTEM_PATH)
unset(CMAKE_FIND_USE_SYSTEM_ENVIRONMENT_PATH)

# Only headers: CUDA's libraries are loaded at run time. Without them, what needs a GPU is left out.
# pip has put NVIDIA's wheels on CMAKE_PREFIX_PATH, which is searched before any toolkit.
set(cuda_roots $ENV{CUDA_HOME} $ENV{CUDA_PATH} $ENV{CONDA_PREFIX} /usr/local/cuda /opt/cuda
               ${PROJECT_SOURCE_DIR}/.deps/cuda)
find_path(CUPTI_INCLUDE cupti.h HINTS ${cuda_roots}
          PATH_SUFFIXES include extras/CUPTI/include targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include
                        nvidia/cu13/include)
find_path(CUDA_INCLUDE cuda.h HINTS ${CUPTI_INCLUDE} ${cuda_roots} PATH_SUFFIXES include)
if(CUPTI_INCLUDE AND CUDA_INCLUDE)
  add_library(dep::cuda_headers INTERFACE IMPORTED)
  target_include_directories(dep::cuda_headers INTERFACE ${CUPTI_INCLUDE} ${CUDA_INCLUDE})
elseif(SKBUILD)
  # pip hides warnings, and nobody wants a wheel that cannot record.
  message(FATAL_ERROR "No CUPTI headers: install the build requirements in pyproject.toml.")
else()
  message(WARNING "No CUPTI headers: this build reads traces but cannot record. scripts/deps fetches them.")
endif()

if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  message(WARNING "On ${CMAKE_SYSTEM_PROCESSOR}, whywait lacks --fix and `try`, and records launches "
                  "more slowly; see docs/install.md.")
endif()
