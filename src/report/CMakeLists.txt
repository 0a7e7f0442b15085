whywait_part(report ww_query dep::zlib)

file(GLOB page_files CONFIGURE_DEPENDS timeline/page/*)
set(page_text ${CMAKE_CURRENT_BINARY_DIR}/page_text.c)
add_custom_command(OUTPUT ${page_text} DEPENDS ${page_files} VERBATIM
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${page_text} -P ${CMAKE_CURRENT_SOURCE_DIR}/timeline/page/embed.cmake)
target_sources(ww_report PRIVATE ${page_text})
