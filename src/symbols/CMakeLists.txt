whywait_part(symbols ww_base dep::dw dep::elf)
