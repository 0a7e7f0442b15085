whywait_part(layout ww_base dep::dw dep::elf)
