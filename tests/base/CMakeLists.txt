whywait_unit_test(base ww_base)
