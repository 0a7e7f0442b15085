if(NOT TARGET dep::cuda_headers)
  return()
endif()

# The unit tests link ww_record too. They bring entry points, a clock and a file of their own.
set(edges start.c now.c file.c)
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
list(REMOVE_ITEM sources ${edges})
add_library(ww_record OBJECT ${sources})
target_link_libraries(ww_record PUBLIC ww_api ww_inject dep::cuda_headers dep::zstd Threads::Threads
                      ${CMAKE_DL_LIBS})
set_target_properties(ww_record PROPERTIES C_VISIBILITY_PRESET hidden)

add_library(whywait-record MODULE ${edges})
target_link_libraries(whywait-record ww_record)
# nodelete: its threads and hooks must outlive any dlclose.
target_link_options(whywait-record PRIVATE
                    LINKER:-z,nodelete,-z,now,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(whywait-record PROPERTIES C_VISIBILITY_PRESET hidden
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/whywait)
install(TARGETS whywait-record DESTINATION lib/whywait)

# For hot_path.h. The unit tests take the objects' plain code, in which they can wrap functions.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_BUILD_TYPE MATCHES ^Rel)
  # The last option is for clang's tools, which read these commands.
  target_compile_options(ww_record PRIVATE -flto -ffat-lto-objects
                         -Wno-ignored-optimization-argument)
  target_compile_options(whywait-record PRIVATE -flto)
  target_link_options(ww_record INTERFACE
                      $<IF:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>,-fno-lto,-flto=2>)
endif()
