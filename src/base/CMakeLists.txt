whywait_part(base dep::yajl Threads::Threads m)
