/* The minor versions of CPython 3 whose frames the recorder reads, as the doctor must know too. */
#ifndef WHYWAIT_WIRE_PYTHON_VERSIONS_H
#define WHYWAIT_WIRE_PYTHON_VERSIONS_H

enum { OLDEST_PYTHON_MINOR = 9, NEWEST_PYTHON_MINOR = 15 };

/* The same, for messages. */
#define PYTHON_VERSIONS "3.9 to 3.15"

#endif
