whywait_unit_test(trace ww_trace)
