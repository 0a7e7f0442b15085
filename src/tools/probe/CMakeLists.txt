whywait_part(probe ww_model ww_api ww_base ww_driver)
