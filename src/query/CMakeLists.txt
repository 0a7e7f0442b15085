whywait_part(query ww_job)
