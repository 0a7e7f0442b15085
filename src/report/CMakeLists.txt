whywait_part(report ww_diagnose)
