whywait_part(load ww_symbols ww_trace dep::sqlite dep::zstd)
