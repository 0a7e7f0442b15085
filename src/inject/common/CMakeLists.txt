# The command links ww_driver alone: with ww_inject, it would get the hooks on exit and exec.
add_library(ww_driver STATIC driver.c cupti_search.c)
target_link_libraries(ww_driver PUBLIC ${CMAKE_DL_LIBS})

file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/(driver|cupti_search)\\.c$")
add_library(ww_inject STATIC ${sources})
target_link_libraries(ww_inject PUBLIC ww_driver ww_api dep::zstd Threads::Threads)

# Hidden, so that each injected library keeps its own copy of the state.
set_target_properties(ww_driver ww_inject PROPERTIES C_VISIBILITY_PRESET hidden)
