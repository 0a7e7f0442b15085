/* The calls that make, switch and end contexts. */
#ifndef WHYWAIT_INJECT_FIX_LIFETIMES_H
#define WHYWAIT_INJECT_FIX_LIFETIMES_H

#include "inject/fix/call.h"

handler on_context_create, on_context_switch, on_teardown;

#endif
