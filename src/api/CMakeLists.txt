whywait_part(api)
