# What is installed beside the program and its libraries, and the .deb.

install(FILES README.md LICENSE DESTINATION share/doc/whywait OPTIONAL)
install(DIRECTORY docs DESTINATION share/doc/whywait)

set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "says where a CUDA program's host waited, and why")
set(CPACK_PACKAGE_CONTACT "The whywait authors")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS libunwind8) # loaded at run time, so not found by itself
include(CPack)
