whywait_part(diagnose ww_model ww_symbols)
