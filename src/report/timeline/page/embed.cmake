# Joins the page's files into one text, and writes that and the shared style as C arrays to OUTPUT.
file(READ ${CMAKE_CURRENT_LIST_DIR}/shell.css SHELL)
file(READ ${CMAKE_CURRENT_LIST_DIR}/page.css STYLE)
foreach(name format data paint lanes rows pane overview budget steps ranks kernels flame findings
             summary captions view input search main)
  file(READ ${CMAKE_CURRENT_LIST_DIR}/${name}.js part)
  string(APPEND SCRIPT "${part}\n")
endforeach()
configure_file(${CMAKE_CURRENT_LIST_DIR}/page.html ${OUTPUT}.html @ONLY)

function(append_array name path)
  file(READ ${path} digits HEX)
  string(REGEX REPLACE "(................................)" "\\1\n" digits "${digits}")
  string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${digits}")
  file(APPEND ${OUTPUT} "const unsigned char ${name}[] = {\n${bytes}0};\n")
endfunction()

file(WRITE ${OUTPUT} "")
append_array(page_text ${OUTPUT}.html)
append_array(page_style ${CMAKE_CURRENT_LIST_DIR}/shell.css)
