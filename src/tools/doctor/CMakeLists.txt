whywait_part(doctor ww_launch ww_driver)
