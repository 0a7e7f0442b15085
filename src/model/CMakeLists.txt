whywait_part(model ww_frames)
