whywait_part(cubin)
