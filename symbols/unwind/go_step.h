/* Steps from a Go function to its caller, by the stack pointer deltas of .gopclntab. */
#pragma once

#include "symbols/unwind/unwinding.h"

/*
 * Sets the registers to those of the last frame's caller, and may add frames that lie between. If the stack ends here,
 * or has been followed to its end in the kernel's chain, it returns false and sets `end`.
 */
bool go_step(struct unwinding *unwinding, struct rule rule, enum stack_end *end);
