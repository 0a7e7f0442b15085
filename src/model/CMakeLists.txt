whywait_part(model ww_trace)
set_target_properties(ww_model PROPERTIES INTERPROCEDURAL_OPTIMIZATION "${has_lto}")
