whywait_part(frames ww_symbols ww_trace)
