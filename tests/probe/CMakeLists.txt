# The profile's reader needs none of the rest of the model.
whywait_unit_test(profile ww_base)
target_sources(test_profile PRIVATE ${PROJECT_SOURCE_DIR}/src/model/profile.c)

add_library(probe_driver SHARED driver.c)
target_link_libraries(probe_driver Threads::Threads)
set_target_properties(probe_driver PROPERTIES PREFIX "" OUTPUT_NAME libcuda SUFFIX .so.1)
