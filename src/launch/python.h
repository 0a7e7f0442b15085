/* `whywait train.py` and `whywait -m module`: the Python that runs them. */
#ifndef WHYWAIT_LAUNCH_PYTHON_H
#define WHYWAIT_LAUNCH_PYTHON_H

#include "base/alloc.h"
#include "base/error.h"

#define PYTHON_MODULE_OPTION "-m"

/* The path of the environment's Python, which lasts for the process; or NULL if there is none. */
const char *python_of_environment(void);

/* Puts that Python before a command that starts with -m, or with a script that cannot run by
 * itself. Any other command stays as it is. `command` ends with NULL. */
bool python_complete_command(word_list *command, struct error *err);

#endif
