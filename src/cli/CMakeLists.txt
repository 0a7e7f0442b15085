file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(whywait ${sources})
target_link_libraries(whywait ww_doctor ww_launch ww_probe ww_layout)
set_target_properties(whywait PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# The libraries of the tarball and the wheel. An old-style RPATH, since it must reach their own needs too.
# It is there from the start: CMake's placeholder would have build/whywait search the current folder.
set_target_properties(whywait PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/whywait/bundled"
                      BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
target_link_options(whywait PRIVATE LINKER:--disable-new-dtags)
# A rank's stored summary relies on both; see job/stored.c and job/carry.c.
target_link_options(whywait PRIVATE -pie LINKER:--build-id)
install(TARGETS whywait)
