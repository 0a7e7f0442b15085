/* Names of functions and kernels as their authors wrote them. */
#ifndef WHYWAIT_SYMBOLS_DEMANGLE_H
#define WHYWAIT_SYMBOLS_DEMANGLE_H

/* An allocated name without return type, parameters or template arguments: "_ZN2io4readIfEEvPT_"
 * and "void io::read<float>(float*)" both give "io::read". Fortran's module procedures get the
 * same form. Other names come back as they are. */
char *plain_name(const char *name);

/* Allocated: a mangled C++ name with its template arguments. Other names come back as they are. */
char *demangled_name(const char *name);

/* The name of a whole graph starts so, and is plain already. */
#define GRAPH_NAME_START "graph of "

#endif
