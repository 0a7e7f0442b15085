whywait_unit_test(printers ww_inject)
whywait_unit_test(exits ww_inject)

if(TARGET dep::cuda_headers)
  whywait_unit_test(driver ww_driver dep::cuda_headers)
endif()
