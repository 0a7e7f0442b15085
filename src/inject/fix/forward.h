/* The one way in which a call of the program's reaches the driver. */
#ifndef WHYWAIT_INJECT_FIX_FORWARD_H
#define WHYWAIT_INJECT_FIX_FORWARD_H

#include "inject/fix/call.h"

/* A driver function is called as if it took the most arguments that any does. It ignores the
 * registers and stack words that it has no parameter for. */
#define SIX_WORDS(a) \
    uintptr_t a##0, uintptr_t a##1, uintptr_t a##2, uintptr_t a##3, uintptr_t a##4, uintptr_t a##5
#define ANY_PARAMETERS SIX_WORDS(a), SIX_WORDS(b), SIX_WORDS(c), double x, double y

/* Lets the call through. Its name is FIX_FORWARDER, by which a recorded stack is known. */
handler whywait_forward;

/* Finishes all deferred waits first. */
handler finish_and_forward;

#endif
