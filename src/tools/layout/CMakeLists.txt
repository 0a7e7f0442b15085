whywait_part(layout ww_symbols)
