/* A library for tests to look into. It is always optimised, and has DWARF. */
#ifndef WHYWAIT_TESTS_SYMBOLS_SAMPLE_H
#define WHYWAIT_TESTS_SYMBOLS_SAMPLE_H

/* Each function below ends up in leaf(), which leaves its return address here. */
extern void *leaf_return_address;
void leaf(void);

/* Calls leaf() from an inlined function, and returns the line of that function's call. */
int call_inlined(void);

/* These call a function that reaches leaf() by so many tail calls. */
void call_through_3_jumps(void);
void call_through_4_jumps(void);

/* This calls a function that may reach leaf() by either of two chains of tail calls. */
void call_through_either(int which);

#endif
