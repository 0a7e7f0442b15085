whywait_part(model ww_trace)
