/* Built as libmpi.so and as libnccl.so, of which only the names matter. */
const int is_empty = 1;
