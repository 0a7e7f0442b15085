# Finds what whywait builds on. scripts/deps installs all of it on Debian and Ubuntu.

set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)

# Makes the target dep::<name>.
function(whywait_need name header library package)
  find_path(${name}_INCLUDE ${header})
  find_library(${name}_LIBRARY ${library})
  if(NOT ${name}_INCLUDE OR NOT ${name}_LIBRARY)
    message(FATAL_ERROR "${name} is missing: run scripts/deps, or install ${package}")
  endif()
  add_library(dep::${name} UNKNOWN IMPORTED)
  set_target_properties(dep::${name} PROPERTIES IMPORTED_LOCATION ${${name}_LIBRARY}
                        INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE})
endfunction()

whywait_need(dw elfutils/libdwfl.h dw libdw-dev)
whywait_need(elf libelf.h elf libelf-dev)
whywait_need(iberty libiberty/demangle.h iberty libiberty-dev)
whywait_need(sqlite sqlite3.h sqlite3 libsqlite3-dev)
whywait_need(yajl yajl/yajl_gen.h yajl libyajl-dev)
whywait_need(zlib zlib.h z zlib1g-dev)
# Static, so that the recorder brings no libzstd into a program that has its own.
whywait_need(zstd zstd.h libzstd.a libzstd-dev)
if(BUILD_TESTING)
  whywait_need(cmocka cmocka.h cmocka libcmocka-dev)
endif()

# Only headers: CUDA's libraries are loaded at run time. Without them, what needs a GPU is left out.
set(cuda_roots $ENV{CUDA_HOME} $ENV{CUDA_PATH} $ENV{CONDA_PREFIX} /usr/local/cuda /opt/cuda
               ${PROJECT_SOURCE_DIR}/.deps/cuda)
find_path(CUPTI_INCLUDE cupti.h HINTS ${cuda_roots}
          PATH_SUFFIXES include extras/CUPTI/include targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include)
find_path(CUDA_INCLUDE cuda.h HINTS ${CUPTI_INCLUDE} ${cuda_roots} PATH_SUFFIXES include)
if(CUPTI_INCLUDE AND CUDA_INCLUDE)
  add_library(dep::cuda_headers INTERFACE IMPORTED)
  target_include_directories(dep::cuda_headers INTERFACE ${CUPTI_INCLUDE} ${CUDA_INCLUDE})
else()
  message(WARNING "No CUPTI headers: this build reads traces but cannot record. scripts/deps fetches them.")
endif()
