whywait_part(trace ww_api ww_base)
