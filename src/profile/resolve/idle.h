/* Tells the idle loop from the interrupts that an idle CPU serves, which are work like any other. */
#pragma once

#include <stdbool.h>

/* Whether the idle task waits, or gets ready to, in the kernel function of this name. */
bool function_is_idle(const char *name);
