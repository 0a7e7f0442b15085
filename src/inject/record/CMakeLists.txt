if(NOT TARGET dep::cuda_headers)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(whywait-record MODULE ${sources})
target_link_libraries(whywait-record ww_api ww_inject dep::cuda_headers dep::zstd Threads::Threads
                      ${CMAKE_DL_LIBS})
# nodelete: its threads and hooks must outlive any dlclose.
target_link_options(whywait-record PRIVATE
                    LINKER:-z,nodelete,-z,now,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(whywait-record PROPERTIES C_VISIBILITY_PRESET hidden
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/whywait)
install(TARGETS whywait-record DESTINATION lib/whywait)
