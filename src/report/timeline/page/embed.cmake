# Joins the page's files into one text, and writes that as a C array to OUTPUT.
file(READ ${CMAKE_CURRENT_LIST_DIR}/page.css STYLE)
foreach(name format data paint lanes pane overview budget findings view input main)
  file(READ ${CMAKE_CURRENT_LIST_DIR}/${name}.js part)
  string(APPEND SCRIPT "${part}\n")
endforeach()
configure_file(${CMAKE_CURRENT_LIST_DIR}/page.html ${OUTPUT}.html @ONLY)

file(READ ${OUTPUT}.html digits HEX)
string(REGEX REPLACE "(................................)" "\\1\n" digits "${digits}")
string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${digits}")
file(WRITE ${OUTPUT} "const unsigned char page_text[] = {\n${bytes}0};\n")
