whywait_part(inject ww_api dep::zstd)
