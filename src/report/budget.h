/* The steps and the budget, for the terminal and for JSON. */

#include "report/json.h"
#include "report/screen.h"

/* Prints nothing if no GPU worked. */
void print_budget(const struct screen *s, const struct analysis *a);
/* The members "steps" and "budget". */
void write_budget(json *j, const struct analysis *a);
