# The thunks are x86-64 code. NVIDIA's Arm machines reach host memory, where no wait may go anyway.
if(NOT TARGET dep::cuda_headers OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  return()
endif()

# CUPTI's list of callbacks names every function that the driver exports.
file(STRINGS ${CUPTI_INCLUDE}/cupti_driver_cbid.h calls REGEX "TRACE_CBID_cu[A-Z]")
list(FILTER calls EXCLUDE REGEX "D3D|WGL")
list(TRANSFORM calls REPLACE ".*TRACE_CBID_([A-Za-z0-9_]+).*" "CALL(\\1)\n")
string(CONCAT calls ${calls})
file(GENERATE OUTPUT calls.inc CONTENT "${calls}")

# The tests build it a second time.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(ww_fix INTERFACE)
target_sources(ww_fix INTERFACE ${sources})
target_include_directories(ww_fix INTERFACE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(ww_fix INTERFACE -fvisibility=hidden -fno-lto)
target_link_libraries(ww_fix INTERFACE ww_api ww_inject dep::cuda_headers dep::zstd Threads::Threads
                      ${CMAKE_DL_LIBS})
target_link_options(ww_fix INTERFACE LINKER:-z,nodelete,-z,now,-Bsymbolic-functions
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

add_library(whywait-fix MODULE)
target_link_libraries(whywait-fix PRIVATE ww_fix)
set_target_properties(whywait-fix PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/whywait)
install(TARGETS whywait-fix DESTINATION lib/whywait)
