whywait_unit_test(base ww_base)
whywait_unit_test(model ww_model)
