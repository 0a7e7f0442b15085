foreach(name block_reasons complete profile replay threads timing)
  whywait_unit_test(${name} ww_model)
endforeach()
target_sources(test_replay PRIVATE random_program.c)
