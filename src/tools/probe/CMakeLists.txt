whywait_part(probe ww_model ww_api ww_base ${CMAKE_DL_LIBS})
