whywait_unit_test(api ww_api)
whywait_unit_test(hazards ww_api)

add_executable(dump_calls dump_calls.c)
target_link_libraries(dump_calls ww_api)
