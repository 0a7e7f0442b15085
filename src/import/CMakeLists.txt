whywait_part(import ww_symbols ww_trace ww_api ww_base dep::sqlite dep::zlib Threads::Threads)
