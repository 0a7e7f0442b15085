whywait_part(job ww_diagnose ww_load)
