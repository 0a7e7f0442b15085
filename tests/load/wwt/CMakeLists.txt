whywait_unit_test(wwt ww_load symbols_sample ${CMAKE_DL_LIBS})
