whywait_part(diagnose ww_model)
