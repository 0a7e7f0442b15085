/* Names as their authors wrote them. */
#ifndef WHYWAIT_SYMBOLS_DEMANGLE_H
#define WHYWAIT_SYMBOLS_DEMANGLE_H

/* An allocated name without return type, parameters or template arguments. It takes C++ names,
 * mangled or not, and Fortran's module procedures; others come back as they are. */
char *plain_name(const char *name);

#endif
