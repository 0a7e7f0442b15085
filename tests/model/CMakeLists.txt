whywait_unit_test(model ww_model)
whywait_unit_test(profile ww_model)

# The importers' tests look at completed traces.
target_link_libraries(dump_import ww_model)
