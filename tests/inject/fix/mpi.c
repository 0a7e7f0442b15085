/* Only its name matters: see with_library() in scenes.c. */
const int stands_for_mpi = 1;
