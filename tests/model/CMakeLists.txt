whywait_unit_test(model ww_model)
whywait_unit_test(profile ww_model)
