whywait_part(symbols ww_trace dep::dw dep::elf)
