# libiberty has an xmalloc of its own, so it must follow ours on the link line.
whywait_part(base dep::yajl dep::isal dep::iberty Threads::Threads m)
